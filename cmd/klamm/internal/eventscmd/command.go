// Package eventscmd is klamm events: it asks a broker's HTTP API what has
// happened in the cluster, and prints that as a table or as JSON.
package eventscmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

// maxLimit is the API's, and is more than a cluster keeps.
const maxLimit = 100_000

type options struct {
	api                    connect.HTTP
	json, follow           bool
	since, until, resource string
	kinds                  []string
	limit                  int
}

// Command returns klamm events.
func Command() *cobra.Command {
	c := options{api: connect.HTTP{Timeout: 30 * time.Second}}
	command := &cobra.Command{
		Use:   "events",
		Short: "List the cluster's recent changes and denials, and who asked for them",
		Long: "List the cluster's recent changes and denials, and who asked for them, oldest first.\n" +
			"Any broker can be asked. With ACLs, this needs Alter on the cluster.",
		Example: "  klamm events --kind topic.deleted --since 2h\n  klamm events --resource topic:orders --follow",
		Args:    cobra.NoArgs,
		RunE:    c.run,
	}
	flags := command.Flags()
	flags.BoolVar(&c.json, "json", false, "print each event as a line of JSON")
	flags.BoolVarP(&c.follow, "follow", "f", false, "go on to print new events until interrupted")
	flags.StringVar(&c.since, "since", "", "only events from this `TIME` on: an age such as 2h, or a date and time such as 2030-01-31T12:00")
	flags.StringVar(&c.until, "until", "", "only events before this `TIME`")
	flags.StringSliceVar(&c.kinds, "kind", nil, "only events of this `KIND`, such as topic.deleted, or of a family, such as topic; may be repeated")
	flags.StringVar(&c.resource, "resource", "", "only events of this `RESOURCE`: topic:orders, orders, or topic: for every topic")
	flags.IntVar(&c.limit, "limit", 0, "print only the newest `COUNT` events (default all that are kept)")
	command.MarkFlagsMutuallyExclusive("follow", "until")
	c.api.Register(command)
	return command
}

// report is the API's answer.
type report struct {
	Events     []event
	Unanswered []struct {
		Node  int32
		Error string
	}
}

func (c *options) run(command *cobra.Command, _ []string) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	r, err := c.ask(command.Context(), query)
	if err != nil {
		return err
	}
	out := &printer{out: command.OutOrStdout(), notes: command.ErrOrStderr(), json: c.json}
	if err := out.print(r.Events); err != nil {
		return err
	}
	out.note(r.gaps())
	if c.follow {
		return c.followOn(command.Context(), query, r, out)
	}
	if len(r.Events) == 0 && !c.json {
		out.note("no event matches")
	}
	return nil
}

func (c *options) query() (url.Values, error) {
	if c.limit < 0 {
		return nil, errors.New("--limit cannot be negative")
	}
	limit := maxLimit
	if c.limit > 0 {
		limit = min(c.limit, maxLimit)
	}
	query := url.Values{"kind": c.kinds, "resource": {c.resource}, "limit": {strconv.Itoa(limit)}}
	for _, flag := range [][2]string{{"since", c.since}, {"until", c.until}} {
		name, text := flag[0], strings.TrimSpace(flag[1])
		at, ok := admin.ParseTime(text)
		if age, err := time.ParseDuration(text); err == nil {
			at, ok = time.Now().Add(-age.Abs()), true
		}
		if ok {
			query.Set(name, at.UTC().Format(time.RFC3339Nano))
		} else if text != "" {
			return nil, fmt.Errorf("--%s %q is neither an age such as 90m or 48h, nor a time such as 2030-01-31T12:00, which is UTC unless a zone follows", name, text)
		}
	}
	return query, nil
}

func (c *options) ask(ctx context.Context, query url.Values) (r report, err error) {
	answer, status, err := c.api.Ask(ctx, http.MethodGet, "/api/v1/events?"+query.Encode(), nil)
	if err != nil {
		return r, err
	}
	if json.Unmarshal(answer, &r) != nil || status != http.StatusOK || r.Events == nil {
		return r, fmt.Errorf("%s answered %d %s, with no events\ncheck that --http names a Klamm broker's HTTP address",
			c.api.Address(), status, http.StatusText(status))
	}
	return r, nil
}

// gaps says which nodes did not answer, or is empty.
func (r report) gaps() string {
	var lines []string
	for _, node := range r.Unanswered {
		lines = append(lines, fmt.Sprintf("node %d did not answer, so its latest events may be missing: %s", node.Node, terminal.Escape(node.Error)))
	}
	return strings.Join(lines, "\n")
}
