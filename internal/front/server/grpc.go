package server

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // for clients that compress
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
)

const (
	maxHeaderBytes = 64 << 10
	// streamWindow is what a request can send before its body is asked for.
	streamWindow = 64 << 10
)

// GRPCOptions are the settings that bear on speed, for a benchmark's floor to share.
func GRPCOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		// A worker keeps its grown stack. There are many because a Commit holds one while it waits for the disk.
		grpc.NumStreamWorkers(128),
		// Fixed windows spare the pings that estimate bandwidth.
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(8 << 20),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(headerTimeout),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
}

func (s *Server) newGRPC(served []service, probes *health) *grpc.Server {
	transport := insecure.NewCredentials()
	if s.tls != nil {
		transport = credentials.NewTLS(s.tls)
	}
	options := append(GRPCOptions(),
		grpc.MaxConcurrentStreams(uint32(s.streams)),
		grpc.Creds(turnTaking{transport}),
		grpc.ForceServerCodecV2(grpcCodec{encoding.GetCodecV2(proto.Name)}),
	)
	native := grpc.NewServer(options...)
	for _, service := range served {
		native.RegisterService(service.grpcDesc(), nil)
	}
	grpc_health_v1.RegisterHealthServer(native, probes)
	reflection.Register(native)
	return native
}

func (s service) grpcDesc() *grpc.ServiceDesc {
	desc := &grpc.ServiceDesc{ServiceName: s.desc.ServiceName, Metadata: s.desc.Metadata}
	for _, m := range s.methods {
		desc.Methods = append(desc.Methods, grpc.MethodDesc{
			MethodName: string(m.schema.Name()),
			Handler: func(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
				return m.call(ctx, metadata.ValueFromIncomingContext, receive)
			},
		})
	}
	return desc
}

func stopGRPC(native *grpc.Server) {
	defer time.AfterFunc(shutdownGrace, native.Stop).Stop()
	native.GracefulStop()
}

// grpcCodec is the usual codec, but strict with the requests of Remit's own services.
type grpcCodec struct{ encoding.CodecV2 }

func (c grpcCodec) Unmarshal(data mem.BufferSlice, into any) error {
	body, ok := into.(*request)
	if !ok {
		return c.CodecV2.Unmarshal(data, into)
	}
	buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buffer.Free()
	body.decodeBinary(buffer.ReadOnlyData())
	return nil
}
