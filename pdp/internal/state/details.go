package state

import (
	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

// Details are the fields of a call or an approval request whose size a caller chooses.
type Details struct {
	Arguments       string
	SealedArguments []byte
	Resources       []*record.Resource
	Derived         string
	Result          string
	Site            string
}

// Packed is Details made ready to be stored. Each large field has become a blob, which is written once, however many
// records refer to it and however often they are saved.
type Packed struct {
	small Details
	apart *record.Apart // nil if no field is large
	blobs blobs
}

// Pack hashes and copies the large fields, so call it outside the writer.
func Pack(details Details) (Packed, error) {
	packed := Packed{small: details}
	apart := &record.Apart{}
	if len(details.Arguments) > audit.LargeBytes {
		apart.Arguments = packed.blobs.add([]byte(details.Arguments))
		packed.small.Arguments = ""
	}
	if len(details.SealedArguments) > audit.LargeBytes {
		apart.SealedArguments = packed.blobs.add(details.SealedArguments)
		packed.small.SealedArguments = nil
	}
	if len(details.Derived) > audit.LargeBytes {
		apart.Derived = packed.blobs.add([]byte(details.Derived))
		packed.small.Derived = ""
	}
	if len(details.Result) > audit.LargeBytes {
		apart.Result = packed.blobs.add([]byte(details.Result))
		packed.small.Result = ""
	}
	if len(details.Site) > audit.LargeBytes {
		apart.Site = packed.blobs.add([]byte(details.Site))
		packed.small.Site = ""
	}
	if digest, large := audit.ResourcesDigest(convert.LoggedResources(details.Resources)); large {
		list, err := proto.Marshal(&record.ResourceList{Resources: details.Resources})
		if err != nil {
			return Packed{}, err
		}
		apart.Resources = packed.blobs.add(list)
		apart.ResourcesDigest = digest
		apart.ResourceCount = int32(len(details.Resources))
		packed.small.Resources = convert.FirstResources(details.Resources)
	}
	if len(packed.blobs) > 0 {
		packed.apart = apart
	}
	return packed, nil
}

// unpack fills in the fields that are stored apart.
func (s *Snapshot) unpack(details Details, apart *record.Apart) Details {
	if name := apart.GetArguments(); name != nil {
		details.Arguments = string(s.blob(name))
	}
	if name := apart.GetSealedArguments(); name != nil {
		details.SealedArguments = s.blob(name)
	}
	if name := apart.GetDerived(); name != nil {
		details.Derived = string(s.blob(name))
	}
	if name := apart.GetResult(); name != nil {
		details.Result = string(s.blob(name))
	}
	if name := apart.GetSite(); name != nil {
		details.Site = string(s.blob(name))
	}
	if name := apart.GetResources(); name != nil {
		list := &record.ResourceList{}
		s.unmarshal(s.blob(name), list)
		details.Resources = list.Resources
	}
	return details
}

// blobNames lists the blobs that a record refers to.
func blobNames(apart *record.Apart) []string {
	if apart == nil {
		return nil
	}
	var names []string
	for _, name := range [][]byte{apart.Arguments, apart.SealedArguments, apart.Resources, apart.Derived, apart.Result, apart.Site} {
		if name != nil {
			names = append(names, string(name))
		}
	}
	return names
}
