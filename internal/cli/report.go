package cli

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/value/diag"
	"github.com/remit-pdp/remit/internal/value/fault"
)

// report prints a command's error and decides the exit code.
func report(out *base.Printer, err error) base.ExitCode {
	if out.Err != nil {
		err = fmt.Errorf("cannot write the result: %w", out.Err)
	}
	if err == nil {
		return base.ExitOK
	}
	if code, ok := errors.AsType[base.ExitCode](err); ok {
		return code
	}
	if problems, ok := errors.AsType[diag.List](err); ok {
		out.Problems(problems)
		return base.ExitInvalid
	}
	out.Notef("remit: %s\n", base.ErrorText(err))
	if hint := hintOf(err); hint != "" {
		out.Notef("hint: %s\n", hint)
	}
	return base.ExitFailure
}

// hintOf returns the line that says what to try, or "".
func hintOf(err error) string {
	var hinted interface{ Hint() string }
	if errors.As(err, &hinted) {
		return hinted.Hint()
	}
	code := status.Code(err)
	message := strings.TrimPrefix(base.ErrorText(err), "spec.")
	switch {
	case fault.Cause(err) == "TOKEN_EXPIRED" || fault.Cause(err) == "INVALID_TOKEN":
		return "give a current token that your identity provider issued for this server, or a Remit key"
	case code == codes.Unauthenticated:
		return "give a key that this server issued with --token-file or REMIT_TOKEN"
	case code == codes.InvalidArgument && strings.HasPrefix(message, "tenant: "):
		return "name the tenant with --tenant"
	}
	return ""
}
