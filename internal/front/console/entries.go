package console

import (
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
)

const (
	// maxEntryReads bounds what a page reads of a log to sum it up. A read has at most entriesPerRead entries.
	maxEntryReads  = 3
	entriesPerRead = 1000
)

// readEntries returns as many entries as a page can sum up, and whether there may be more.
func (v *visit) readEntries(request *remitv1.ListEntriesRequest) (entries []*audit.Entry, more bool, _ error) {
	request = proto.CloneOf(request)
	request.PageSize = entriesPerRead
	for range maxEntryReads {
		response, err := v.audit.ListEntries(v.ctx, request)
		if err != nil {
			return nil, false, err
		}
		decoded, err := decodeEntries(response.EntriesJson)
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, decoded...)
		request.PageToken = response.NextPageToken
		if request.PageToken == "" {
			break
		}
	}
	return entries, request.PageToken != "", nil
}

func decodeEntries(lines []string) (entries []*audit.Entry, _ error) {
	for _, line := range lines {
		entry, err := audit.Decode([]byte(line))
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
