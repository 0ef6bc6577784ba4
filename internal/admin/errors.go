package admin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// maxNamed bounds the partitions that one error names.
const maxNamed = 10

var errNoAnswer = errors.New("the broker's answer left it out")

// JoinFirst joins the first few partitions' errors that are not nil, and counts the rest.
func JoinFirst(failures []error) error {
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if more := len(failures) - maxNamed; more > 1 {
		failures = append(failures[:maxNamed], fmt.Errorf("and %d more partitions", more))
	}
	return errors.Join(failures...)
}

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
