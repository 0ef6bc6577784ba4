package faultcmd

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// rule chooses requests, and says what happens to them. The broker fills in ID and Hits.
type rule struct {
	ID       int    `json:"id,omitempty"`
	API      string `json:"api"`
	Topic    string `json:"topic"`
	ClientID string `json:"clientId"`
	Broker   *int32 `json:"broker"`
	Times    int    `json:"times"`
	DelayMs  int64  `json:"delayMs"`
	Fail     string `json:"fail"`
	Drop     bool   `json:"drop"`
	Hits     int    `json:"hits,omitempty"`
}

func (r rule) effect() string {
	var parts []string
	if r.DelayMs > 0 {
		parts = append(parts, fmt.Sprintf("delay=%v", time.Duration(r.DelayMs)*time.Millisecond))
	}
	if r.Fail != "" {
		parts = append(parts, "fail="+r.Fail)
	}
	if r.Drop {
		parts = append(parts, "drop")
	}
	return strings.Join(parts, ",")
}

func requestCommands() []*cobra.Command {
	return []*cobra.Command{
		onRequests("delay DURATION", "Hold back the replies to requests", 1, func(r *rule, args []string) error {
			delay, err := time.ParseDuration(args[0])
			if r.DelayMs = delay.Milliseconds(); err != nil || r.DelayMs < 1 {
				return fmt.Errorf("%q is not a duration of 1ms or more, such as 500ms or 2s", args[0])
			}
			return nil
		}),
		onRequests("fail ERROR", "Answer requests with an error, such as NOT_LEADER_OR_FOLLOWER", 1, func(r *rule, args []string) error {
			r.Fail = args[0]
			return nil
		}),
		onRequests("drop", "Carry requests out, and close the connection in place of the reply", 0, func(r *rule, _ []string) error {
			r.Drop = true
			return nil
		}),
		newCommand("clear [RULE]", "End one rule, or every rule and hold", cobra.MaximumNArgs(1), func(args []string) (call, error) {
			if len(args) == 0 {
				return call{method: http.MethodDelete}, nil
			}
			id, err := parseNumber("rule", args[0])
			return call{method: http.MethodDelete, path: fmt.Sprintf("/requests/%d", id)}, err
		}),
	}
}

// onRequests returns a command whose flags choose requests, and whose arguments give the effect.
func onRequests(use, short string, args int, setEffect func(*rule, []string) error) *cobra.Command {
	var r rule
	var broker optionalBroker
	command := newCommand(use, short, cobra.ExactArgs(args), func(args []string) (call, error) {
		err := setEffect(&r, args)
		r.Broker = broker.id
		c := post("/requests", r)
		c.print = func(out io.Writer, a answer) error { return say(out, "rule %d is in force", a.ID) }
		return c, err
	})
	flags := command.Flags()
	flags.StringVar(&r.API, "api", "", "only requests of this `API`, such as Produce")
	flags.StringVar(&r.Topic, "topic", "", "only requests that name this `TOPIC`")
	flags.StringVar(&r.ClientID, "client", "", "only requests with this client `ID`")
	flags.Var(&broker, "broker", "only requests to this broker")
	flags.IntVarP(&r.Times, "times", "n", 0, "hit only the next `N` (default all, until cleared)")
	return command
}
