// Package straycmd is klamm strays: it lists and removes, through a broker's HTTP API,
// the logs that brokers have set aside.
package straycmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

const everyBroker = -1

type stray struct {
	Broker    int32  `json:"broker"`
	Path      string `json:"path"`
	Damaged   bool   `json:"damaged"`
	SizeBytes int64  `json:"sizeBytes"`
}

// isNamed reports whether name is the stray's path, or the last part of that on any system.
func (s stray) isNamed(name string) bool {
	name = strings.TrimRight(name, `/\`)
	return name == s.Path || name == path.Base(strings.ReplaceAll(s.Path, `\`, "/"))
}

type listing struct {
	Strays     []stray `json:"strays"`
	Unanswered []int32 `json:"unanswered"`
}

func (l listing) incomplete() error {
	if len(l.Unanswered) == 0 {
		return nil
	}
	return fmt.Errorf("the strays of brokers that did not answer are not known: %s", terminal.IDs(l.Unanswered))
}

type options struct {
	api                connect.HTTP
	broker             int32
	json, all, damaged bool
}

// Command returns klamm strays.
func Command() *cobra.Command {
	o := &options{api: connect.HTTP{Timeout: 30 * time.Second}}
	list := &cobra.Command{Use: "list", Short: "List the logs that brokers have set aside", Args: cobra.NoArgs, RunE: o.list}
	list.Flags().BoolVar(&o.json, "json", false, "print JSON")
	remove := &cobra.Command{
		Use:   "remove (PATH... | --damaged | --all)",
		Short: "Delete logs that brokers have set aside",
		Long: "Delete logs that brokers have set aside, for good. A PATH is one that klamm strays list shows, or its last part.\n" +
			"After controllers were restored from a backup, a stray may be the only copy of its records.",
		RunE: o.remove,
	}
	remove.Flags().BoolVar(&o.all, "all", false, "delete every one")
	remove.Flags().BoolVar(&o.damaged, "damaged", false, "delete those that were set aside for damage")
	remove.MarkFlagsMutuallyExclusive("all", "damaged")
	command := &cobra.Command{
		Use: "strays", Short: "List and delete stray and damaged logs that brokers have set aside", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, sub := range []*cobra.Command{list, remove} {
		sub.Flags().Int32Var(&o.broker, "broker", everyBroker, "only those of the broker with this `ID`")
		o.api.Register(sub)
		command.AddCommand(sub)
	}
	return command
}

func (o *options) ask(ctx context.Context) (l listing, err error) {
	body, status, err := o.api.Ask(ctx, http.MethodGet, "/api/v1/strays", nil)
	if err != nil {
		return l, err
	}
	if json.Unmarshal(body, &l) != nil || status != http.StatusOK || l.Strays == nil {
		return l, fmt.Errorf("%s answered %d %s, with no list\ncheck that --http names a Klamm broker's HTTP address", o.api.Address(), status, http.StatusText(status))
	}
	if o.broker != everyBroker {
		l.Strays = slices.DeleteFunc(l.Strays, func(s stray) bool { return s.Broker != o.broker })
		l.Unanswered = slices.DeleteFunc(l.Unanswered, func(id int32) bool { return id != o.broker })
	}
	return l, nil
}

func (o *options) list(command *cobra.Command, _ []string) error {
	l, err := o.ask(command.Context())
	if err != nil {
		return err
	}
	if o.json {
		return errors.Join(terminal.PrintJSON(command.OutOrStdout(), l, "  "), l.incomplete())
	}
	table := terminal.NewTable(">BROKER", "REASON", ">BYTES", "PATH")
	for _, s := range l.Strays {
		reason := "unassigned"
		if s.Damaged {
			reason = "damaged"
		}
		table.Add(s.Broker, reason, s.SizeBytes, s.Path)
	}
	return errors.Join(table.Print(command.OutOrStdout()), l.incomplete())
}

func (o *options) remove(command *cobra.Command, names []string) error {
	if (o.all || o.damaged) == (len(names) > 0) {
		return errors.New("give the paths to delete, or else --damaged or --all; klamm strays list shows them")
	}
	l, err := o.ask(command.Context())
	if err != nil {
		return err
	}
	// Nothing is deleted unless every name is right.
	for _, name := range names {
		if !slices.ContainsFunc(l.Strays, func(s stray) bool { return s.isNamed(name) }) {
			return errors.Join(fmt.Errorf("there is no stray %q; klamm strays list shows them", name), l.incomplete())
		}
	}
	var failures []error
	for _, s := range l.Strays {
		if !o.all && (!o.damaged || !s.Damaged) && !slices.ContainsFunc(names, s.isNamed) {
			continue
		}
		route := fmt.Sprintf("/api/v1/brokers/%d/strays?path=%s", s.Broker, url.QueryEscape(s.Path))
		_, status, err := o.api.Ask(command.Context(), http.MethodDelete, route, nil)
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("%s answered %d %s", o.api.Address(), status, http.StatusText(status))
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("removing %s: %w", s.Path, err))
			continue
		}
		fmt.Fprintf(command.OutOrStdout(), "removed %s from broker %d\n", terminal.Escape(s.Path), s.Broker)
	}
	if len(names) == 0 {
		failures = append(failures, l.incomplete())
	}
	return errors.Join(failures...)
}
