package admin

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// refusal is an error code with the broker's own words for it.
type refusal struct {
	code    *kerr.Error
	message string
}

func (r refusal) Error() string { return fmt.Sprintf("%s (%s)", r.message, r.code.Message) }
func (r refusal) Unwrap() error { return r.code }

// Explained puts the broker's own words in place of an error code's general ones.
func Explained(err error, message string) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && message != "" {
		return refusal{code, message}
	}
	return err
}
