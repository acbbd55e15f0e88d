// Package fault makes the API's errors: a gRPC status whose details name the cause and the field.
// A denial is never one of these, and none holds a credential or a sensitive argument.
package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const domain = "remit"

// New returns an error with an ErrorInfo detail. Cause is a stable word in upper snake case.
func New(code codes.Code, cause, format string, args ...any) error {
	return build(code, cause, "", fmt.Sprintf(format, args...))
}

// Field is New for an error that one field of the request is to blame for.
func Field(code codes.Code, cause, field, format string, args ...any) error {
	return build(code, cause, field, fmt.Sprintf(format, args...))
}

// Invalid reports a field that is missing or malformed.
func Invalid(field, format string, args ...any) error {
	return Field(codes.InvalidArgument, "INVALID_FIELD", field, format, args...)
}

// NotFound reports that a field names nothing that the caller may see.
func NotFound(field, format string, args ...any) error {
	return Field(codes.NotFound, "NOT_FOUND", field, format, args...)
}

// Unknown is NotFound for an ID. It says the same of one that names nothing and of another tenant's.
func Unknown(field string) error {
	return NotFound(field, "it names nothing that this credential can see")
}

// Status leaves an API error as it is. Any other means that no answer could be had, so it
// becomes Unavailable, or the context's own code.
func Status(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return New(codes.Canceled, "CANCELED", "the request was canceled")
	}
	return New(codes.Unavailable, "STORE_UNAVAILABLE", "the store cannot answer: %v", err)
}

// Cause returns the cause that New was given, or "".
func Cause(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

// Blamed returns the field that Field was given, or "".
func Blamed(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if request, ok := detail.(*errdetails.BadRequest); ok && len(request.FieldViolations) > 0 {
			return request.FieldViolations[0].GetField()
		}
	}
	return ""
}

// Until adds to an error the time from which the same request would not be refused for that cause.
func Until(err error, end time.Time) error {
	detailed, failure := status.Convert(err).WithDetails(timestamppb.New(end))
	if failure != nil {
		return err
	}
	return detailed.Err()
}

// End returns the time that Until was given, or nil.
func End(err error) *timestamppb.Timestamp {
	for _, detail := range status.Convert(err).Details() {
		if end, ok := detail.(*timestamppb.Timestamp); ok {
			return end
		}
	}
	return nil
}

func build(code codes.Code, cause, field, description string) error {
	// A message that is not UTF-8 could not be sent.
	description = string([]rune(description))
	info := &errdetails.ErrorInfo{Reason: cause, Domain: domain}
	plain := status.New(code, description)
	detailed, err := plain.WithDetails(info)
	if field != "" {
		problem := &errdetails.BadRequest_FieldViolation{Field: field, Description: description}
		plain = status.New(code, field+": "+description)
		detailed, err = plain.WithDetails(info, &errdetails.BadRequest{FieldViolations: []*errdetails.BadRequest_FieldViolation{problem}})
	}
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}
