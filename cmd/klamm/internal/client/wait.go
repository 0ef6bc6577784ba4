package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/internal/groupwait"
)

// answerTime is what a broker may take beyond the timeout to say why.
const answerTime = 10 * time.Second

func newWaitCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{
		Use: "wait GROUP", Short: "Wait until a group has committed all that has been produced so far",
		Long: `Wait until a group has committed all that has been produced so far, or with --stable,
until its members have their partitions. The group need not exist yet. After --timeout
it says what is missing, and exits with 1.

It works against any Kafka. Klamm's HTTP port knows more: where a consumer with no commit
began, and what the doctor finds. That is asked if --http is given, or if KLAMM_HTTP_ADDRESS
is set, as klamm run does, and no flag names a cluster.`,
		Args: needs(1, 1), ValidArgsFunction: c.completeGroups(),
	}
	stable := command.Flags().Bool("stable", false, "wait for the members to have their partitions, and not for commits")
	address := command.Flags().String("http", "", "have the Klamm broker whose HTTP address is `HOST:PORT` do the waiting")
	command.RunE = func(command *cobra.Command, args []string) error {
		goal := groupwait.Goal{Group: args[0], Stable: *stable}
		if *address != "" || os.Getenv("KLAMM_HTTP_ADDRESS") != "" && !c.Given() {
			return c.waitOverHTTP(command, *address, goal)
		}
		return c.run(func(s *session, _ []string) error { return s.wait(goal) })(command, args)
	}
	return command
}

type waitOutcome struct {
	Group    string `json:"group"`
	WaitedMs int64  `json:"waitedMs"`
}

func (s *session) wait(goal groupwait.Goal) error {
	began := time.Now()
	err := groupwait.Wait(s.ctx, groupwait.Cluster{Ask: func(ctx context.Context, broker int32, request kmsg.Request) (kmsg.Response, error) {
		capped := cappedRequest{request, request.GetVersion()}
		if broker == groupwait.AnyBroker {
			return s.client.Request(ctx, capped)
		}
		return s.client.Broker(int(broker)).Request(ctx, capped)
	}}, goal)
	if notReached, ok := errors.AsType[*groupwait.NotReached](err); ok {
		return errors.New(notReached.Error()) // without its cause, which would draw advice about the network
	}
	if err != nil {
		return err
	}
	return s.show(waitOutcome{goal.Group, time.Since(began).Milliseconds()})
}

// cappedRequest keeps the client from choosing a later version, in which a request may have other fields.
type cappedRequest struct {
	kmsg.Request
	maxVersion int16
}

func (r cappedRequest) MaxVersion() int16 { return r.maxVersion }

func (c *cluster) waitOverHTTP(command *cobra.Command, address string, goal groupwait.Goal) error {
	properties, err := c.properties()
	if err != nil {
		return err
	}
	timeout, err := properties.Timeout()
	if err != nil {
		return err
	}
	began, broker := time.Now(), connect.NewHTTP(address, properties, timeout+answerTime)
	body := map[string]any{"group": goal.Group, "stable": goal.Stable, "timeoutMs": timeout.Milliseconds()}
	_, status, err := broker.Ask(command.Context(), http.MethodPost, "/api/v1/wait", body)
	switch {
	case err != nil:
		return err
	case status != http.StatusOK:
		return fmt.Errorf("%s answered with status %d, and may not be a Klamm broker's HTTP port", broker.Address(), status)
	}
	return output{command, c.json}.show(waitOutcome{goal.Group, time.Since(began).Milliseconds()})
}
