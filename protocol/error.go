package protocol

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// codedError pairs a Kafka error code with an explanation for the client.
type codedError struct {
	code  *kerr.Error
	cause error
}

func (e *codedError) Error() string   { return e.cause.Error() }
func (e *codedError) Unwrap() []error { return []error{e.code, e.cause} }

// Errorf returns an error that reaches a client as code, with the formatted
// text as its message. errors.Is finds both the code and anything wrapped by %w.
func Errorf(code *kerr.Error, format string, args ...any) error {
	return &codedError{code: code, cause: fmt.Errorf(format, args...)}
}

// ErrorCode returns the code that a reply carries for err: 0 for nil, and
// UNKNOWN_SERVER_ERROR for an error that names no code.
func ErrorCode(err error) int16 {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return code.Code
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return kerr.RequestTimedOut.Code
	}
	return kerr.UnknownServerError.Code
}

// maxMessageBytes keeps a message that quotes a client's longest name within
// what a reply's string can hold.
const maxMessageBytes = 2 << 10

// ErrorMessage returns the message that a reply carries for err, nil for nil.
func ErrorMessage(err error) *string {
	if err == nil {
		return nil
	}
	message := err.Error()
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
	}
	return &message
}
