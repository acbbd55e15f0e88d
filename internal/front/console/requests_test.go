package console

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// recordingAPI is a tenant with more grants than any page holds. It keeps each request for them.
type recordingAPI struct {
	grpc.ClientConnInterface
	roles []remitv1.Role
	lists []*remitv1.ListGrantsRequest
}

func (a *recordingAPI) Invoke(_ context.Context, _ string, request, reply any, _ ...grpc.CallOption) error {
	switch reply := reply.(type) {
	case *remitv1.GetCallerResponse:
		reply.Credential = &remitv1.Credential{Name: "dana", Tenants: []string{"acme"}, Roles: a.roles, User: entityOrNil("User", "dana")}
	case *remitv1.ListTenantsResponse:
		reply.Tenants = []string{"acme"}
	case *remitv1.ListGrantsResponse:
		list := proto.CloneOf(request.(*remitv1.ListGrantsRequest))
		a.lists = append(a.lists, list)
		spec := &remitv1.GrantSpec{Delegator: entityOrNil("User", "dana"), Subject: entityOrNil("Agent", "billing")}
		for range list.PageSize {
			reply.Grants = append(reply.Grants, &remitv1.Grant{Id: "g", Spec: spec})
		}
		reply.NextPageToken = "more"
	}
	return nil
}

func TestPagesAskOnlyForTheGrantsThatTheyShow(t *testing.T) {
	operator := []remitv1.Role{remitv1.Role_ROLE_OPERATOR}
	billing := entityOrNil("Agent", "billing")
	for name, test := range map[string]struct {
		roles []remitv1.Role
		page  string
		want  *remitv1.ListGrantsRequest
	}{
		"an operator's Grants": {
			roles: operator, page: "/grants",
			want: &remitv1.ListGrantsRequest{Tenant: "acme", PageSize: maxGrants},
		},
		"Grants of one agent": {
			roles: operator, page: "/grants?agent=billing",
			want: &remitv1.ListGrantsRequest{Tenant: "acme", Subject: billing, PageSize: maxGrants},
		},
		"Grants of a person with no role": {
			page: "/grants",
			want: &remitv1.ListGrantsRequest{Tenant: "acme", User: entityOrNil("User", "dana"), PageSize: maxGrants},
		},
	} {
		t.Run(name, func(t *testing.T) {
			api := &recordingAPI{roles: test.roles}
			console, err := New(Config{API: api, URL: "http://localhost" + Path})
			if err != nil {
				t.Fatal(err)
			}
			request := httptest.NewRequest(http.MethodGet, Path+test.page, nil)
			request.AddCookie(&http.Cookie{Name: sessionCookie, Value: "s"})
			reply := httptest.NewRecorder()
			console.ServeHTTP(reply, request)
			if reply.Code >= http.StatusBadRequest {
				t.Fatalf("got %d: %s", reply.Code, reply.Body)
			}
			if len(api.lists) != 1 || !proto.Equal(api.lists[0], test.want) {
				t.Errorf("asked for %v, want only %v", api.lists, test.want)
			}
		})
	}
}
