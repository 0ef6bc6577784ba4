package faultcmd

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

type follower struct {
	Broker int32  `json:"broker"`
	Topic  string `json:"topic,omitempty"`
}

func clusterCommands() []*cobra.Command {
	return []*cobra.Command{
		onBroker("stop BROKER", "Shut a broker down cleanly", 1),
		onBroker("kill BROKER", "End a broker with no word to the others", 1),
		newCommand("restart [BROKER]...", "Start stopped brokers; by default all of them", cobra.ArbitraryArgs, planRestart),
		moveLeaderCommand(),
		moveCoordinatorCommand(),
		onBroker("hold BROKER [TOPIC]", "Hold a follower out of the ISR", 2),
		onBroker("release BROKER [TOPIC]", "Let a held follower back into the ISR", 2),
		newCommand("rebalance GROUP", "Force a group to rebalance", cobra.ExactArgs(1), func(args []string) (call, error) {
			c := post("/rebalance", map[string]string{"group": args[0]})
			c.print = func(out io.Writer, _ answer) error { return say(out, "group %s is rebalancing", args[0]) }
			return c, nil
		}),
	}
}

// onBroker returns a command whose name is its path, and whose arguments are a broker and perhaps a topic.
func onBroker(use, short string, maxArgs int) *cobra.Command {
	name, _, _ := strings.Cut(use, " ")
	return newCommand(use, short, cobra.RangeArgs(1, maxArgs), func(args []string) (call, error) {
		id, err := parseNumber("broker", args[0])
		return post("/"+name, follower{id, strings.Join(args[1:], "")}), err
	})
}

func planRestart(args []string) (call, error) {
	var ids []int32
	for _, arg := range args {
		id, err := parseNumber("broker", arg)
		if err != nil {
			return call{}, err
		}
		ids = append(ids, id)
	}
	return post("/restart", map[string]any{"brokers": ids}), nil
}

func moveLeaderCommand() *cobra.Command {
	var to optionalBroker
	command := newCommand("move-leader TOPIC PARTITION", "Move a partition's leader", cobra.ExactArgs(2), func(args []string) (call, error) {
		partition, err := parseNumber("partition", args[1])
		c := post("/move-leader", map[string]any{"topic": args[0], "partition": partition, "to": to.id})
		c.print = func(out io.Writer, a answer) error {
			return say(out, "broker %d leads %s-%d", a.Broker, args[0], partition)
		}
		return c, err
	})
	command.Flags().Var(&to, "to", "the new leader (default any other broker)")
	return command
}

func moveCoordinatorCommand() *cobra.Command {
	var to optionalBroker
	var transactional bool
	command := newCommand("move-coordinator NAME", "Move a group's or a transactional id's coordinator", cobra.ExactArgs(1), func(args []string) (call, error) {
		kind := "group"
		if transactional {
			kind = "transactionalId"
		}
		c := post("/move-coordinator", map[string]any{kind: args[0], "to": to.id})
		c.print = func(out io.Writer, a answer) error { return say(out, "broker %d coordinates %s", a.Broker, args[0]) }
		return c, nil
	})
	command.Flags().Var(&to, "to", "the new coordinator (default any other broker)")
	command.Flags().BoolVar(&transactional, "transactional", false, "NAME is a transactional id, not a group")
	return command
}

func parseNumber(what, text string) (int32, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a %s's number", text, what)
	}
	return int32(number), nil
}

// optionalBroker is a flag that tells broker 0 from none.
type optionalBroker struct{ id *int32 }

func (b *optionalBroker) Type() string { return "BROKER" }

func (b *optionalBroker) String() string {
	if b.id == nil {
		return ""
	}
	return strconv.Itoa(int(*b.id))
}

func (b *optionalBroker) Set(text string) error {
	id, err := parseNumber("broker", text)
	b.id = &id
	return err
}
