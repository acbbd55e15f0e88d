package pep

import (
	"context"
	"crypto/rand"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

// Delegate gives a sub-agent a part of the grant that child.ParentId names. A lost reply does not issue it twice.
//
// The error is an [*UnavailableError], or the gRPC status with which Remit refused, as it does a child that
// would have more than its parent.
func (c *Client) Delegate(ctx context.Context, child *remitv1.GrantSpec) (*remitv1.Grant, error) {
	request := &remitv1.IssueGrantRequest{Spec: child, RequestId: rand.Text()}
	response, err := send(ctx, c, remitv1.NewGrantServiceClient(c.conn).IssueGrant, request)
	return response.GetGrant(), err
}
