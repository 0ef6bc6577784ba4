// Package faultcmd is klamm fault: it asks a broker's HTTP API for faults.
package faultcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// call is one request to the API, whose path is below /api/v1/faults.
type call struct {
	method, path string
	body         any
	// print shows the answer to a person. Nil shows the faults in force.
	print func(io.Writer, answer) error
}

// answer has the fields of every answer.
type answer struct {
	ID, Broker int32
	Stopped    []int32
	Held       []follower
	Requests   []rule
}

func post(path string, body any) call { return call{method: http.MethodPost, path: path, body: body} }

// Command returns klamm fault.
func Command() *cobra.Command {
	command := newCommand("fault", "Give a test cluster a bad day", cobra.NoArgs, func([]string) (call, error) {
		return call{method: http.MethodGet}, nil
	})
	command.Long = "Give a cluster a bad day, to test applications against. It must have been started with --faults.\n" +
		"With no command, list the faults in force."
	command.AddCommand(clusterCommands()...)
	command.AddCommand(requestCommands()...)
	return command
}

// newCommand returns a command that makes the call that plan works out from its arguments.
func newCommand(use, short string, args cobra.PositionalArgs, plan func([]string) (call, error)) *cobra.Command {
	// A broker waits for a minute for a fault to take effect, and its reason is the better one.
	api := &connect.HTTP{Timeout: 90 * time.Second}
	command := &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions}
	api.Register(command)
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		c, err := plan(args)
		if err != nil {
			return err
		}
		raw, status, err := api.Ask(command.Context(), c.method, "/api/v1/faults"+c.path, c.body)
		if err != nil {
			return err
		}
		var a answer
		switch out := command.OutOrStdout(); {
		case status != http.StatusOK || json.Unmarshal(raw, &a) != nil:
			return fmt.Errorf("%s answered %d %s\ncheck that --http names a Klamm broker's HTTP address", api.Address(), status, http.StatusText(status))
		case *asJSON:
			return terminal.PrintJSON(out, json.RawMessage(raw), "  ")
		case c.print != nil:
			return c.print(out, a)
		default:
			return printInForce(out, a)
		}
	}
	return command
}

func printInForce(out io.Writer, a answer) error {
	if len(a.Stopped)+len(a.Held)+len(a.Requests) == 0 {
		return say(out, "no fault is in force")
	}
	table := terminal.NewTable("FAULT", "RULE", "BROKER", "API", "TOPIC", "CLIENT", "HITS")
	for _, id := range a.Stopped {
		table.Add("stopped", "", id, "", "", "", "")
	}
	for _, held := range a.Held {
		table.Add("held", "", held.Broker, "", held.Topic, "", "")
	}
	for _, r := range a.Requests {
		broker, hits := "", fmt.Sprint(r.Hits)
		if r.Broker != nil {
			broker = fmt.Sprint(*r.Broker)
		}
		if r.Times > 0 {
			hits += fmt.Sprintf("/%d", r.Times)
		}
		table.Add(r.effect(), r.ID, broker, r.API, r.Topic, r.ClientID, hits)
	}
	return table.Print(out)
}

func say(out io.Writer, format string, args ...any) error {
	_, err := fmt.Fprintln(out, terminal.Escape(fmt.Sprintf(format, args...)))
	return err
}
