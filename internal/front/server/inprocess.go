package server

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// InProcess returns a connection for a client in this process. Its requests take the path of all
// others, and so need a credential in their outgoing metadata.
func (s *Server) InProcess(engine Engine) grpc.ClientConnInterface {
	methods := inProcess{}
	for _, service := range s.bind(engine) {
		for _, m := range service.methods {
			methods["/"+service.desc.ServiceName+"/"+string(m.schema.Name())] = m
		}
	}
	return methods
}

type inProcess map[string]*method

func (p inProcess) Invoke(ctx context.Context, procedure string, message, reply any, _ ...grpc.CallOption) error {
	m := p[procedure]
	if m == nil {
		return status.Errorf(codes.Unimplemented, "there is no RPC %s", procedure)
	}
	sent, _ := metadata.FromOutgoingContext(ctx)
	headers := func(_ context.Context, name string) []string { return sent[name] }
	response, err := m.call(ctx, headers, func(body any) error {
		data, err := proto.Marshal(message.(proto.Message))
		if err != nil {
			return malformed(err)
		}
		body.(*request).decodeBinary(data)
		return nil
	})
	if err == nil {
		proto.Merge(reply.(proto.Message), response.(proto.Message))
	}
	return err
}

func (inProcess) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("every RPC is unary")
}
