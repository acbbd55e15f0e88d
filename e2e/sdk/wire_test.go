package sdk

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	apifault "github.com/remit-pdp/remit/internal/value/fault"
)

const (
	frameHeadBytes = 5
	// fromTheFuture is a number that no enum and no message has yet.
	fromTheFuture = 999
)

// wire reads and writes the messages of one of the two protocols: gRPC, or JSON over HTTP.
type wire struct{ isGRPC bool }

func wireOf(r *http.Request) wire {
	return wire{isGRPC: strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc")}
}

func (w wire) decode(body []byte, into proto.Message) error {
	if w.isGRPC {
		return proto.Unmarshal(body[min(frameHeadBytes, len(body)):], into)
	}
	return protojson.Unmarshal(body, into)
}

// encode adds a field that this version does not know, as a newer server would.
func (w wire) encode(message proto.Message) ([]byte, error) {
	if w.isGRPC {
		data, err := proto.Marshal(message)
		data = protowire.AppendVarint(protowire.AppendTag(data, fromTheFuture, protowire.VarintType), 1)
		return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(data))), data...), err
	}
	data, err := protojson.Marshal(message)
	data = bytes.Replace(data, []byte(`"id":`), []byte(`"fromTheFuture":true,"id":`), 1)
	for field, name := range map[string]string{"verdict": "VERDICT_ALLOW_IF", "reason": "REASON_FROM_THE_FUTURE"} {
		data = bytes.Replace(data, fmt.Appendf(nil, `%q:%d`, field, fromTheFuture), fmt.Appendf(nil, `%q:%q`, field, name), 1)
	}
	return data, err
}

// rewrite changes the decision in a reply of Authorize, Reserve or Commit. A CommitResponse has the fields of all three.
func (w wire) rewrite(body []byte, how string) ([]byte, error) {
	response := &remitv1.CommitResponse{}
	err := w.decode(body, response)
	if err != nil || response.Decision == nil {
		return nil, fmt.Errorf("%q holds no decision", body)
	}
	switch how {
	case "new_field":
	case "new_verdict":
		response.Decision.Verdict = fromTheFuture
	case "new_reason":
		response.Decision.Reason = fromTheFuture
	case "no_decision":
		response.Decision = nil
	case "no_deadline":
		response.Decision.ActBefore = nil
	case "past_deadline":
		response.Decision.ActBefore = timestamppb.New(time.Now().Add(-time.Second))
	default:
		return nil, fmt.Errorf("there is no such fault")
	}
	return w.encode(response)
}

// overloaded is the server's answer to a request that it sheds.
func (w wire) overloaded() *reply {
	shed := status.Convert(apifault.New(codes.ResourceExhausted, "OVERLOADED", "too many requests")).Proto()
	if w.isGRPC {
		details, _ := proto.Marshal(shed)
		return &reply{status: http.StatusOK, header: http.Header{"Content-Type": {"application/grpc"}}, trailer: http.Header{
			"Grpc-Status":             {strconv.Itoa(int(shed.Code))},
			"Grpc-Status-Details-Bin": {base64.RawStdEncoding.EncodeToString(details)},
		}}
	}
	const body = `{"code": "resource_exhausted", "message": "too many requests", "details": [
		{"type": "google.rpc.ErrorInfo", "value": %q, "debug": {"reason": "OVERLOADED", "domain": "remit"}}]}`
	return &reply{
		status: http.StatusTooManyRequests,
		header: http.Header{"Content-Type": {"application/json"}, "Retry-After": {"1"}},
		body:   fmt.Appendf(nil, body, base64.RawStdEncoding.EncodeToString(shed.Details[0].Value)),
	}
}
