package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// controllersRepair is klamm repair --controllers.
type controllersRepair struct {
	asked, yes  bool
	lostBrokers []int32
}

func (r *controllersRepair) register(flags *pflag.FlagSet) {
	flags.BoolVar(&r.asked, "controllers", false, "make this controller the only voter, once a majority is gone for good")
	flags.Int32SliceVar(&r.lostBrokers, "lost-brokers", nil, "with --controllers, the `IDS` of brokers whose partitions are gone too, so that none waits for them")
	flags.BoolVar(&r.yes, "yes", false, "with --controllers, do not ask first")
}

func (r *controllersRepair) run(command *cobra.Command, dirs []string) error {
	if len(dirs) != 1 {
		return errors.New("--controllers takes the directory of one node; the others join it afterwards")
	}
	var survivor broker.Survivor
	originals, err := broker.RepairControllers(dirs[0], r.lostBrokers, func(found broker.Survivor) error {
		survivor = found
		return r.confirm(command, found)
	})
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	if originals == "" {
		if len(r.lostBrokers) > 0 {
			fmt.Fprintf(out, "None of brokers %s is registered. If you meant others, run this again.\n", terminal.IDs(r.lostBrokers))
		}
		fmt.Fprintln(out, "This node is the only voter already, so nothing has been changed. Start it.")
		return nil
	}
	fmt.Fprintf(out, `Node %d is now the only voter. Its old metadata log is in %s.

Next:
  1. Start this node, with the settings that it had.
  2. Start the other controllers, each with an empty directory. One that still has its
     partitions keeps them: move only its raft directory away. Each regains its vote.
  3. Restart the other brokers.
`, survivor.NodeID, terminal.Escape(originals))
	if awaited := slices.DeleteFunc(survivor.Brokers, func(id int32) bool { return slices.Contains(r.lostBrokers, id) }); len(awaited) > 1 {
		fmt.Fprintf(out, "A partition has no leader until those of brokers %s that hold it have started, even if empty,\n"+
			"so that the most complete log leads. For any that will not, run this again with --lost-brokers.\n", terminal.IDs(awaited))
	}
	return nil
}

func (r *controllersRepair) confirm(command *cobra.Command, s broker.Survivor) error {
	out := command.OutOrStdout()
	fmt.Fprintf(out, `Node %d of cluster %s has the metadata up to term %d, index %d.
  voters: %s   brokers: %s   topics: %d   partitions: %d

This makes it the only voter. Go on only if a majority of the voters is gone for good, and the
rest are stopped: if they ran again with their old metadata, there would be two clusters.
If several controllers survive, use the one with the highest term, and then the highest index.

Any change of the metadata that had not reached this node is lost:
  - Topics and partitions that were created since are forgotten, and replicas that were moved
    since are looked for in their old place. Brokers set those logs aside; see klamm strays.
  - Topics that were deleted since come back empty.
  - Settings, quotas, users and ACLs go back, so access that was revoked may work again.
Records are lost if no surviving broker has them.
`, s.NodeID, terminal.Escape(s.ClusterID), s.Term, s.Index, terminal.IDs(s.Voters), terminal.IDs(s.Brokers), s.Topics, s.Partitions)
	if !slices.Contains(s.Voters, s.NodeID) {
		fmt.Fprintf(out, "Node %d is no voter. If it was removed, it knows of nothing since; use it only if no voter survives.\n", s.NodeID)
	}
	if len(r.lostBrokers) > 0 {
		fmt.Fprintf(out, "Brokers %s are unregistered, and records that only they have are given up.\n", terminal.IDs(r.lostBrokers))
	}
	fmt.Fprintln(out)
	if r.yes {
		return nil
	}
	fmt.Fprint(out, "Type yes to go on: ")
	// An interrupt must end the wait, and a read of the terminal cannot be cancelled.
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n') // the end of input is a no
		answer <- line
	}()
	select {
	case line := <-answer:
		if strings.EqualFold(strings.TrimSpace(line), "yes") {
			return nil
		}
	case <-command.Context().Done():
	}
	return errors.New("nothing has been changed; answer yes, or pass --yes")
}
