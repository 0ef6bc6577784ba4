// Package doctorcmd is klamm doctor: it asks a broker's HTTP API for the doctor's
// report, and lays that out for a person.
package doctorcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

const (
	foundSomething = 1
	couldNotAsk    = 2
)

// ExitError asks for an exit status. Without a Cause there is nothing more to print.
type ExitError struct {
	Status int
	Cause  error
}

func (e *ExitError) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Cause.Error()
}

type options struct {
	api  connect.HTTP
	json bool
}

// Command returns klamm doctor.
func Command() *cobra.Command {
	c := options{api: connect.HTTP{Timeout: 30 * time.Second}}
	command := &cobra.Command{
		Use:   "doctor [GROUP]",
		Short: "Say why consumers are behind",
		Long: "Say why consumers are behind, for one group or the whole cluster. Any broker can be asked.\n" +
			"The exit status is 0 when all is well, 1 on findings, and 2 when the cluster cannot be asked.",
		ValidArgsFunction: c.completeGroups,
		// Scripts read 1 as findings, so a mistake in the command line must not give it.
		Args: func(command *cobra.Command, args []string) error {
			return failure(cmp.Or(cobra.MaximumNArgs(1)(command, args), command.ValidateFlagGroups()))
		},
		RunE: c.run,
	}
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return failure(fmt.Errorf("%w; see %s --help", err, command.CommandPath()))
	})
	command.Flags().BoolVar(&c.json, "json", false, "print JSON")
	c.api.Register(command)
	return command
}

func failure(cause error) error {
	if cause == nil {
		return nil
	}
	return &ExitError{couldNotAsk, cause}
}

func (c *options) run(command *cobra.Command, args []string) error {
	group := strings.Join(args, "")
	r, err := c.ask(command.Context(), group)
	if err != nil {
		return failure(err)
	}
	if out := command.OutOrStdout(); c.json {
		err = terminal.PrintJSON(out, r.raw, "  ")
	} else {
		err = r.print(out, styleFor(out), group != "")
	}
	switch {
	case err != nil && !terminal.IsClosedPipe(err):
		return failure(err)
	case len(r.Findings) > 0:
		return &ExitError{Status: foundSomething}
	case len(r.Gaps) > 0:
		return failure(errors.New("part of the cluster could not be examined"))
	}
	return nil
}

func (c *options) ask(ctx context.Context, group string) (r report, err error) {
	var status int
	if r.raw, status, err = c.api.Ask(ctx, http.MethodGet, "/api/v1/doctor?group="+url.QueryEscape(group), nil); err != nil {
		return r, err
	}
	if json.Unmarshal(r.raw, &r) != nil || status != http.StatusOK || r.Findings == nil {
		return r, fmt.Errorf("%s answered %d %s, with no report\ncheck that --http names a Klamm broker's HTTP address",
			c.api.Address(), status, http.StatusText(status))
	}
	return r, nil
}

func (c *options) completeGroups(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	c.api.Timeout = min(c.api.Timeout, 2*time.Second)
	r, _ := c.ask(command.Context(), "") // a broker that cannot be asked offers nothing
	for _, g := range r.Groups {
		if len(args) == 0 && strings.HasPrefix(g.Group, prefix) && terminal.Escape(g.Group) == g.Group {
			names = append(names, g.Group)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
