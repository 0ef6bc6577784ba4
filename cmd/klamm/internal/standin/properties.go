package standin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
)

// reader takes typed values out of properties, and remembers the bad ones.
// What is left in the end is what the tool does not support.
type reader struct {
	left connect.Properties
	err  error
}

func newReader(properties connect.Properties) *reader { return &reader{left: maps.Clone(properties)} }

func (r *reader) text(key, fallback string) string {
	text, set := r.left[key]
	if !set {
		return fallback
	}
	delete(r.left, key)
	return text
}

func (r *reader) number(key string, fallback int32) int32 {
	text := r.text(key, fmt.Sprint(fallback))
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s must be a number, not %q", key, text))
	}
	return int32(number)
}

func (r *reader) flag(key string, fallback bool) bool {
	return choose(r, key, fmt.Sprint(fallback), map[string]bool{"true": true, "false": false})
}

func choose[T any](r *reader, key, fallback string, choices map[string]T) T {
	text := r.text(key, fallback)
	choice, ok := choices[strings.ToLower(text)]
	if !ok {
		r.err = errors.Join(r.err, fmt.Errorf("%s must be one of %s, not %q", key, strings.Join(slices.Sorted(maps.Keys(choices)), ", "), text))
	}
	return choice
}

// finish fails on a property that nothing took.
func (r *reader) finish() error {
	for _, key := range slices.Sorted(maps.Keys(r.left)) {
		r.err = errors.Join(r.err, fmt.Errorf("this stand-in does not support the property %s", key))
	}
	return r.err
}

// finishClient only warns, as Java's clients do: one file often serves many tools.
func (r *reader) finishClient(command *cobra.Command) error {
	for _, ignored := range r.left.Ignored() {
		command.PrintErrln("warning: this stand-in ignores", ignored)
	}
	return r.err
}
