package client

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/admin"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

type resetter struct {
	to      string
	topics  []string
	execute bool
}

func newResetCommand(c *cluster) *cobra.Command {
	var r resetter
	command := &cobra.Command{
		Use: "reset GROUP --to POSITION", Short: "Move the offsets of a group that has no members",
		Example: "  klamm groups reset billing --to 2h --execute\n  klamm groups reset billing --topic orders:3 --to +1 --execute",
		Args:    needs(1, 1), ValidArgsFunction: c.completeGroups(), RunE: c.run(r.run),
	}
	flags := command.Flags()
	flags.StringVar(&r.to, "to", "", "the `POSITION`: +N or -N from the commit, "+admin.PositionForms)
	flags.StringArrayVarP(&r.topics, "topic", "t", nil, "reset `TOPIC[:PARTITION,...]`, not all that the group has committed; may be repeated")
	flags.BoolVar(&r.execute, "execute", false, "commit the new offsets, rather than only show them")
	_ = command.MarkFlagRequired("to") // these fail only for a flag that does not exist
	_ = command.RegisterFlagCompletionFunc("topic", c.completeTopics())
	completeFlag(command, "to", "earliest", "latest")
	return command
}

type resetOutcome struct {
	Group    string `json:"group"`
	Executed bool   `json:"executed"`
	Offsets  []move `json:"offsets"`
}

type move struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      *int64 `json:"from"`
	To        int64  `json:"to"`
}

func (r *resetter) run(s *session, args []string) error {
	position, err := admin.ParsePosition(r.to, admin.FromCommit)
	if err != nil {
		return fmt.Errorf("--to %w", err)
	}
	listed, err := s.admin.ListGroups(s.ctx)
	if err != nil {
		return err
	}
	group := listed[args[0]] // one that does not exist yet can be given a place to start
	group.Group = args[0]
	active := admin.HasMembers(group)
	if active && r.execute {
		return fmt.Errorf("group %s has members, which would overwrite the offsets\nstop them first; klamm groups members shows them", group.Group)
	}
	committed, err := admin.Committed(s.ctx, s.admin, group)
	partitions := committed.TopicsSet()
	if err == nil && len(r.topics) > 0 {
		partitions, err = admin.Partitions(s.ctx, s.admin, r.topics)
	}
	if err != nil {
		return err
	}
	if len(partitions) == 0 {
		return fmt.Errorf("group %s has committed nothing\ncheck its name with klamm groups, or say what to reset with --topic", group.Group)
	}
	offsets, err := position.Resolve(s.ctx, s.client, partitions, committed)
	if err == nil && r.execute {
		err = commit(s, group, offsets)
	}
	if err != nil {
		return err
	}

	var moves []move
	table := terminal.NewTable("TOPIC", ">PARTITION", ">FROM", ">TO")
	for _, offset := range offsets.Sorted() {
		m := move{Topic: offset.Topic, Partition: offset.Partition, To: offset.At}
		if old, ok := committed.Lookup(m.Topic, m.Partition); ok {
			m.From = &old.At
		}
		moves = append(moves, m)
		table.Add(m.Topic, m.Partition, terminal.Figure(m.From), m.To)
	}
	err = s.show(resetOutcome{group.Group, r.execute, moves}, table)
	switch {
	case active:
		s.note("Nothing has changed. Stop the group's members, then add --execute to commit these offsets.")
	case !r.execute:
		s.note("Nothing has changed. Add --execute to commit these offsets.")
	}
	return err
}

func commit(s *session, group kadm.ListedGroup, offsets kadm.Offsets) error {
	if !admin.IsShare(group) {
		return s.admin.CommitAllOffsets(s.ctx, group.Group, offsets)
	}
	results, err := s.admin.AlterShareGroupOffsets(s.ctx, group.Group, offsets)
	return errors.Join(err, results.Error())
}
