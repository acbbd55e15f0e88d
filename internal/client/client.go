// Package client connects Remit's own programs to a server, and reads and writes the API's values as
// people spell them. The local admin token goes only to the local server, and no token leaves the
// machine in clear unless Options.Insecure says so.
package client

import (
	"context"
	"math"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/value/fault"
)

// Options say which server to use, and as whom.
type Options struct {
	Data       string // the local server's data folder
	Server     string // host:port, with https:// to insist on TLS; empty means the local server
	Token      string
	TokenFile  string // with neither this nor Token, the local server's admin token
	CAFile     string // PEM certificates to trust in place of the system's; implies TLS
	ServerName string // the name to verify, if not the host; implies TLS
	Insecure   bool   // connect in clear even off loopback

	// Timeout bounds each request whose context has no deadline. Zero means no bound.
	Timeout time.Duration

	// Connect, if it is set, makes each connection in place of a dial to the server's address.
	Connect func(ctx context.Context, address string) (net.Conn, error)
}

// Client is an authenticated connection. It is also what any other service's stub is made from.
type Client struct {
	*grpc.ClientConn
	Decisions remitv1.DecisionServiceClient
	Grants    remitv1.GrantServiceClient
	Entities  remitv1.EntityServiceClient
	Approvals remitv1.ApprovalServiceClient
	Admin     remitv1.AdminServiceClient
	Audit     remitv1.AuditServiceClient
}

// Dial checks the options and returns a client, which connects on its first request.
func Dial(options Options) (*Client, error) {
	server, err := resolve(options)
	if err != nil {
		return nil, err
	}
	transport, err := server.transport()
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+server.address,
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(options.Connect),
		grpc.WithUnaryInterceptor(server.invoke),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	return &Client{
		ClientConn: conn,
		Decisions:  remitv1.NewDecisionServiceClient(conn),
		Grants:     remitv1.NewGrantServiceClient(conn),
		Entities:   remitv1.NewEntityServiceClient(conn),
		Approvals:  remitv1.NewApprovalServiceClient(conn),
		Admin:      remitv1.NewAdminServiceClient(conn),
		Audit:      remitv1.NewAuditServiceClient(conn),
	}, nil
}

// invoke gives each request the token and the timeout.
func (e *endpoint) invoke(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if _, bounded := ctx.Deadline(); !bounded && e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+e.token)
	return e.explain(next(ctx, method, request, reply, conn, options...))
}

// explain rewords the errors that come from the connection and not from Remit.
func (e *endpoint) explain(err error) error {
	if err == nil || fault.Cause(err) != "" {
		return err
	}
	switch code := status.Code(err); code {
	case codes.Unavailable:
		cause := status.Convert(err).Message()
		return errorf(code, e.unreachableHint(cause), "cannot reach Remit at %s: %s", e.address, cause)
	case codes.DeadlineExceeded:
		return errorf(code, "the request may still have been applied", "no answer in time from Remit at %s", e.address)
	}
	return err
}

func (e *endpoint) unreachableHint(cause string) string {
	if strings.Contains(cause, "x509: ") { // gRPC keeps only the text of a failed handshake.
		return "--tls-server-name gives the name that the certificate is for, and --tls-ca trusts a private one"
	}
	if e.Server == "" {
		return "is `remit serve --data " + e.Data + "` still running?"
	}
	if e.tls {
		return "--server takes the gRPC port"
	}
	return "--server takes the gRPC port; write https://" + e.address + " if it uses TLS"
}

// Error is a failure to connect, with what to try.
type Error struct {
	status *status.Status
	hint   string
}

func errorf(code codes.Code, hint, format string, args ...any) error {
	return &Error{status.Newf(code, format, args...), hint}
}

func (e *Error) Error() string { return e.status.Message() }

// Hint says what to try; it may be empty.
func (e *Error) Hint() string { return e.hint }

// GRPCStatus lets status.Code read the error.
func (e *Error) GRPCStatus() *status.Status { return e.status }
