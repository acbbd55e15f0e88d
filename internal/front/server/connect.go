package server

import (
	"context"
	"errors"
	"io"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func mountConnect(mux *http.ServeMux, served []service) {
	router := connect.NewServer()
	for _, service := range served {
		for _, m := range service.methods {
			procedure := "/" + service.desc.ServiceName + "/" + string(m.schema.Name())
			spec := connect.Spec{StreamType: connect.StreamTypeUnary, Schema: m.schema, Procedure: procedure}
			router.Register(connect.Method{Spec: spec, Handler: m.serveConnect})
		}
	}
	connecthttp.Mount(mux, router,
		connecthttp.WithReadMaxBytes(MaxRequestBytes),
		connecthttp.WithCompressMinBytes(4<<10),
		connecthttp.WithCodecs(
			connectCodec{connectproto.NewBinaryCodec(), (*request).decodeBinary},
			connectCodec{connectproto.NewJSONCodec(), (*request).decodeJSON},
		))
}

func (m *method) serveConnect(ctx context.Context, _ connect.Spec, stream connect.ServerStream) error {
	info, _ := connect.CallInfoForServerContext(ctx)
	headers := func(_ context.Context, name string) []string { return info.RequestHeader().Values(name) }
	response, err := m.call(ctx, headers, func(body any) error {
		return receiveError(stream.Receive(body))
	})
	if err == nil {
		return stream.Send(response)
	}
	if status.Code(err) == codes.Unauthenticated {
		info.ResponseHeader().Set("WWW-Authenticate", "Bearer")
	}
	if errors.Is(err, errOverloaded) {
		info.ResponseHeader().Set("Retry-After", "1")
	}
	return connectError(err)
}

func receiveError(err error) error {
	if errors.Is(err, errOverloaded) {
		return errOverloaded
	}
	if err != nil && connect.CodeOf(err) == connect.CodeResourceExhausted {
		return tooLarge()
	}
	return err
}

// connectError keeps a status whole: the two protocols share their codes and their details.
func connectError(err error) error {
	if own, ok := errors.AsType[*connect.Error](err); ok {
		return own
	}
	from := status.Convert(err).Proto()
	converted := connect.NewError(connect.Code(from.GetCode()), from.GetMessage())
	for _, packed := range from.GetDetails() {
		converted = converted.WithDetail(&connect.ErrorDetail{Type: string(packed.MessageName()), Value: packed.GetValue()})
	}
	return converted
}

// connectCodec writes as Connect does, and reads strictly.
type connectCodec struct {
	connect.Codec
	decode func(*request, []byte)
}

func (c connectCodec) UnmarshalRead(ctx context.Context, source io.Reader, into any) error {
	body, ok := into.(*request)
	if !ok {
		return c.Codec.UnmarshalRead(ctx, source, into)
	}
	data, err := io.ReadAll(source)
	if err == nil {
		c.decode(body, data)
	}
	return err
}
