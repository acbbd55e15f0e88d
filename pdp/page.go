package pdp

import (
	"cmp"
	"encoding/base64"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	// maxPageBytes keeps a page within what gRPC clients accept by default.
	maxPageBytes = 2 << 20
	// maxPageVisits bounds the work of a page whose filter matches little.
	maxPageVisits = 10_000
)

type pagedRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// page is the part of a list that a request asks for. A page token is the position of the last record that the page
// before looked at.
type page struct {
	after  string
	size   int
	visits int  // the most records to look at
	count  bool // the whole list is to be counted too
}

func newPage(req pagedRequest) (page, error) {
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil || len(after) > store.MaxKeySize {
		return page{}, badPageToken()
	}
	if req.GetPageSize() < 0 {
		return page{}, fault.Invalid("page_size", "it cannot be negative")
	}
	size := cmp.Or(int(req.GetPageSize()), defaultPageSize)
	p := page{after: string(after), size: min(size, maxPageSize), visits: maxPageVisits}
	if counted, ok := req.(interface{ GetCount() bool }); ok && counted.GetCount() {
		p.count = true
		p.visits = maxCountedVisits
	}
	return p, nil
}

func badPageToken() error { return fault.Invalid("page_token", "it is not one that this list gave") }

func pageToken(position string) string { return base64.RawURLEncoding.EncodeToString([]byte(position)) }

// fill returns what describe makes of each record, leaving out those for which it returns nil, until the page is full.
func fill[R any, M proto.Message](p page, records iter.Seq2[string, R], describe func(R) M) (items []M, nextToken string) {
	var visits, size int
	var last string
	for position, found := range records {
		if len(items) >= p.size || size >= maxPageBytes || visits >= p.visits {
			return items, pageToken(last)
		}
		visits++
		last = position
		if item := describe(found); item.ProtoReflect().IsValid() {
			items = append(items, item)
			size += proto.Size(item)
		}
	}
	return items, ""
}

// asIs is the describe of records that are messages of the API already.
func asIs[M proto.Message](message M) M { return message }
