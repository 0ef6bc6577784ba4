package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// session is one command's connection and output.
type session struct {
	output
	properties connect.Properties
	// ctx ends after timeout; the command's own ends only with a signal.
	ctx     context.Context
	timeout time.Duration
	client  *kgo.Client
	admin   *kadm.Client
}

// output is where a command's results and notes go.
type output struct {
	command *cobra.Command
	json    bool
}

// dial returns a second client, for records.
func (s *session) dial(options ...kgo.Opt) (*kgo.Client, error) {
	return s.properties.DialOnce(s.command.Context(), options...)
}

// show prints a result: value with --json, and otherwise the tables.
func (o output) show(value any, tables ...*terminal.Table) (err error) {
	out := o.command.OutOrStdout()
	if o.json {
		return terminal.PrintJSON(out, value, "  ")
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		if i > 0 {
			fmt.Fprintln(out)
		}
		err = tables[i].Print(out)
	}
	return err
}

// note tells the user something on standard error, which keeps the output clean.
func (o output) note(format string, args ...any) {
	o.command.PrintErrln(terminal.Escape(fmt.Sprintf(format, args...)))
}

// outcome is what a change did to a topic, a group or a subject.
type outcome struct {
	Name   string `json:"name"`
	Result string `json:"result"`
}

// change applies a change to each name, and goes on after one that fails.
func (o output) change(noun string, names []string, apply func(name string) (result string, err error)) (err error) {
	outcomes := []outcome{}
	for _, name := range names {
		result, failure := apply(name)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s %s: %w", noun, name, failure))
			continue
		}
		if outcomes = append(outcomes, outcome{name, result}); !o.json {
			fmt.Fprintf(o.command.OutOrStdout(), "%s %s: %s\n", noun, terminal.Escape(name), result)
		}
	}
	if failure := o.show(outcomes); err == nil {
		return failure
	}
	return err
}
