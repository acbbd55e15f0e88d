package console

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

// Every list of the console is a paged value, and is drawn with the templates of paging.parts.html. A list has a name, which is
// the ID of its section. The page's address holds the tokens of the pages that were turned, each as NAME-page=TOKEN, so
// the lists of one page turn independently.

const (
	itemsPerPage = 50
	// maxTrail bounds the tokens in an address, and so how often Previous can be followed.
	maxTrail = 10
	// maxLooksFurther bounds the requests of a later page. Remit looks at only so many records for each, so a filter that
	// lets few through needs several. A first page makes one, so that it costs the same however much is stored.
	maxLooksFurther = 20
)

// paged is one page of a list.
type paged[T any] struct {
	Items []T
	pager
}

// pager is what the templates need to count a list and to turn its pages. A link is empty if there is no such page.
type pager struct {
	Count                 *remitv1.Count // of the whole list; nil if it is not known
	Shown                 int
	First, Previous, Next string
	// Unfinished says that the page is short because the search was broken off, and not because the list has ended.
	Unfinished bool
}

// Any reports whether the list has something to show: an item, or a way to another page.
func (p pager) Any() bool { return p.Shown > 0 || p.First != "" || p.Next != "" }

// Total spells the count, such as "230" or "1,000+". It is empty if there is none.
func (p pager) Total() string {
	switch {
	case p.Count.GetItems() == 0:
		return ""
	case p.Count.Incomplete:
		return thousands(p.Count.Items) + "+"
	}
	return thousands(p.Count.Items)
}

func thousands(n int64) string {
	text := strconv.FormatInt(n, 10)
	for cut := len(text) - 3; cut > 0; cut -= 3 {
		text = text[:cut] + "," + text[cut:]
	}
	return text
}

// listRPC is a method of the API that has a page_size and a page_token.
type listRPC[Request proto.Message, Response client.Page] func(context.Context, Request, ...grpc.CallOption) (Response, error)

// readPage reads the page of a list that the address asks for, and has the list counted if the RPC can do that.
func readPage[Request proto.Message, Response client.Page, Item any](
	v *visit, name string, list listRPC[Request, Response], request Request, items func(Response) []Item,
) (found paged[Item], _ error) {
	request = proto.CloneOf(request)
	token := last(v.trail(name))
	looks := 1
	if token != "" {
		looks = maxLooksFurther
	}
	for look := range looks {
		setField(request, "count", protoreflect.ValueOfBool(look == 0))
		setField(request, "page_size", protoreflect.ValueOfInt32(int32(itemsPerPage-len(found.Items))))
		setField(request, "page_token", protoreflect.ValueOfString(token))
		response, err := list(v.ctx, request)
		if token != "" && status.Code(err) == codes.InvalidArgument {
			return found, errNoSuchListPage
		}
		if err != nil {
			return found, err
		}
		counted, hasCount := any(response).(interface{ GetCount() *remitv1.Count })
		if hasCount && look == 0 {
			found.Count = counted.GetCount()
		}
		found.Items = append(found.Items, items(response)...)
		token = response.GetNextPageToken()
		if token == "" || len(found.Items) >= itemsPerPage {
			break
		}
	}
	found.pager = v.newPager(name, len(found.Items), found.Count, token)
	return found, nil
}

var errNoSuchListPage = refusal(http.StatusBadRequest, "The address names a page that this list does not have. Start from its first page.")

// setField does nothing if the request has no such field.
func setField(request proto.Message, name protoreflect.Name, value protoreflect.Value) {
	message := request.ProtoReflect()
	if field := message.Descriptor().Fields().ByName(name); field != nil {
		message.Set(field, value)
	}
}

// pageOf is readPage for a list that is at hand whole.
func pageOf[T any](v *visit, name string, all []T) paged[T] {
	start, _ := strconv.Atoi(last(v.trail(name))) // Anything but a number gives the first page.
	start = min(max(start, 0), len(all))
	end := min(start+itemsPerPage, len(all))
	next := ""
	if end < len(all) {
		next = strconv.Itoa(end)
	}
	return paged[T]{all[start:end], v.newPager(name, end-start, &remitv1.Count{Items: int64(len(all))}, next)}
}

func trailParameter(name string) string { return name + "-page" }

// trail is the tokens of the pages that led to this one, which is the last. The first page's is empty.
func (v *visit) trail(name string) []string {
	if trail := v.r.URL.Query()[trailParameter(name)]; len(trail) > 0 {
		return trail
	}
	return []string{""}
}

func (v *visit) newPager(name string, shown int, count *remitv1.Count, nextToken string) pager {
	p := pager{Count: count, Shown: shown, Unfinished: nextToken != "" && shown < itemsPerPage}
	trail := v.trail(name)
	if last(trail) != "" {
		p.First = v.linkToPage(name, nil)
	}
	if len(trail) > 1 {
		p.Previous = v.linkToPage(name, trail[:len(trail)-1])
	}
	if nextToken != "" {
		kept := trail[max(len(trail)-maxTrail, 0):]
		p.Next = v.linkToPage(name, append(slices.Clone(kept), nextToken))
	}
	return p
}

// linkToPage keeps the rest of the address, such as its filters and the pages of other lists.
func (v *visit) linkToPage(name string, trail []string) string {
	query := v.r.URL.Query()
	query.Del(trailParameter(name))
	if last(trail) != "" {
		query[trailParameter(name)] = trail
	}
	return "?" + query.Encode() + "#" + name
}
