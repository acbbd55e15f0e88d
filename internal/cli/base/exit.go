package base

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/status"
)

// ExitCode is how the process ends. It is also an error, which a command returns when it has already printed its result.
type ExitCode int

// The codes are promised to scripts, and docs/reference/cli.md says what each means.
const (
	ExitOK ExitCode = iota
	ExitFailure
	ExitDenied
	ExitInvalid
	ExitApprovalRequired
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// hinted is an error with a line that says what to try. Other packages' errors need only the Hint method.
type hinted struct {
	error
	hint string
}

func (h hinted) Hint() string  { return h.hint }
func (h hinted) Unwrap() error { return h.error }

// WithHint adds to an error a line that says what to try.
func WithHint(err error, format string, args ...any) error {
	return hinted{err, fmt.Sprintf(format, args...)}
}

// ErrorText is an error's text, without gRPC's "rpc error: code = ... desc =".
func ErrorText(err error) string {
	var refusal interface {
		error
		GRPCStatus() *status.Status
	}
	if !errors.As(err, &refusal) {
		return err.Error()
	}
	return strings.Replace(err.Error(), refusal.Error(), refusal.GRPCStatus().Message(), 1)
}
