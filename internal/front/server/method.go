package server

import (
	"context"
	"reflect"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/remit-pdp/remit/internal/front/telemetry"
	"github.com/remit-pdp/remit/internal/value/fault"
)

type service struct {
	desc    *grpc.ServiceDesc
	methods []*method
}

// method is one RPC, bound to the engine and to no transport.
type method struct {
	*route
	schema  protoreflect.MethodDescriptor
	shape   *shape
	handler grpc.MethodHandler
}

func (s *Server) bind(engine Engine) (bound []service) {
	known := shapes{}
	for _, desc := range services {
		if !reflect.TypeOf(engine).Implements(reflect.TypeOf(desc.HandlerType).Elem()) {
			continue
		}
		methods := make([]*method, len(desc.Methods))
		for i, rpc := range desc.Methods {
			// The generated code that holds desc has registered this.
			found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(desc.ServiceName + "." + rpc.MethodName))
			schema := found.(protoreflect.MethodDescriptor)
			route := s.newRoute(engine, desc.ServiceName, rpc.MethodName, laneOf[rpc.MethodName])
			methods[i] = &method{route: route, schema: schema, shape: known.of(schema.Input()), handler: rpc.Handler}
		}
		bound = append(bound, service{desc: desc, methods: methods})
	}
	return bound
}

// call is the path of every request. receive hands the body to a codec of this package.
// No body is read for a caller who is not authenticated.
func (m *method) call(ctx context.Context, headers telemetry.Headers, receive func(any) error) (response any, err error) {
	x := &exchange{visit: visit{route: m.route}, body: request{shape: m.shape}, receive: receive}
	defer func() { err = x.leave(ctx, response, err, recover()) }()
	x.ctx, err = x.arrive(ctx, headers)
	if err != nil {
		return nil, err
	}
	return m.handler(m.engine, x.ctx, x.decode, nil)
}

// exchange is all that one RPC needs, in one allocation.
type exchange struct {
	visit
	ctx     context.Context
	body    request
	receive func(any) error
}

func (x *exchange) decode(message any) error {
	x.body.message = message.(proto.Message)
	if err := receiveInTurn(x.ctx, x.route.lane, x.receive, &x.body); err != nil {
		return err
	}
	if x.body.refusal != nil {
		return x.body.refusal
	}
	return x.admit(tenantOf(message), x.body.bytes)
}

// BearerToken returns the token in a request's Authorization headers, or an API error.
func BearerToken(headers []string) (string, error) {
	if len(headers) == 0 {
		return "", fault.New(codes.Unauthenticated, "NO_CREDENTIAL", `send the header "Authorization: Bearer TOKEN"`)
	}
	scheme, token, _ := strings.Cut(headers[0], " ")
	token = strings.TrimSpace(token)
	if len(headers) > 1 || !strings.EqualFold(scheme, "Bearer") || token == "" {
		return "", fault.New(codes.Unauthenticated, "NO_CREDENTIAL", `send one Authorization header, of the form "Bearer TOKEN"`)
	}
	return token, nil
}
