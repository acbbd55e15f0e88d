package server

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/remit-pdp/remit/internal/fault"
)

type service struct {
	desc    *grpc.ServiceDesc
	methods []*method
}

// method is one RPC, bound to the engine and to no transport.
type method struct {
	schema  protoreflect.MethodDescriptor
	shape   *shape
	handler grpc.MethodHandler
	engine  Engine
	logger  *slog.Logger
}

func bind(engine Engine, logger *slog.Logger) (bound []service) {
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
			methods[i] = &method{schema: schema, shape: known.of(schema.Input()), handler: rpc.Handler, engine: engine, logger: logger}
		}
		bound = append(bound, service{desc: desc, methods: methods})
	}
	return bound
}

// call is the path of every request. The headers are ctx's incoming metadata, and receive hands the
// body to a codec of this package. No body is read for a caller who is not authenticated.
func (m *method) call(ctx context.Context, receive func(any) error) (response any, err error) {
	defer m.survive(&err)
	token, err := BearerToken(metadata.ValueFromIncomingContext(ctx, "authorization"))
	if err != nil {
		return nil, err
	}
	if ctx, err = m.engine.Authenticate(ctx, token); err != nil {
		return nil, err
	}
	return m.handler(m.engine, ctx, func(message any) error {
		body := &request{shape: m.shape, message: message.(proto.Message)}
		if err := receive(body); err != nil {
			return err
		}
		return body.refusal
	}, nil)
}

func (m *method) survive(err *error) {
	if cause := recover(); cause != nil {
		m.logger.Error("a request panicked", "rpc", m.schema.FullName(), "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = fault.New(codes.Internal, "INTERNAL", "the server failed on this request; its log has the cause")
	}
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
