package client

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/offsetreset"
)

type resetter struct {
	to, source string
	topics     []string
	execute    bool
}

func newResetCommand(c *cluster) *cobra.Command {
	var r resetter
	command := &cobra.Command{
		Use: "reset GROUP {--to POSITION | --from-group GROUP}", Short: "Move the offsets of a group that has no members",
		Example: "  klamm groups reset billing --to 2h --execute\n  klamm groups reset billing --topic orders:3 --to +1 --execute\n" +
			"  klamm groups reset billing-v2 --from-group billing --execute",
		Args: needs(1, 1), ValidArgsFunction: c.completeGroups(), RunE: c.run(r.run),
	}
	flags := command.Flags()
	flags.StringVar(&r.to, "to", "", "the `POSITION`: +N or -N from the commit, "+admin.PositionForms)
	flags.StringArrayVarP(&r.topics, "topic", "t", nil, "reset `TOPIC[:PARTITION,...]`, not all that the group has committed; may be repeated")
	flags.BoolVar(&r.execute, "execute", false, "commit the new offsets, rather than only show them")
	flags.StringVar(&r.source, "from-group", "", "copy the offsets that this other `GROUP` has")
	command.MarkFlagsOneRequired("to", "from-group")
	command.MarkFlagsMutuallyExclusive("to", "from-group")
	_ = command.RegisterFlagCompletionFunc("from-group", c.completeGroups()) // these fail only for a flag that does not exist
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

func (r *resetter) plan(s *session, group kadm.ListedGroup, listed kadm.ListedGroups) (offsetreset.Plan, error) {
	if !s.command.Flags().Changed("from-group") {
		position, err := admin.ParsePosition(r.to, offsetreset.FromCommit)
		if err != nil {
			return offsetreset.Plan{}, fmt.Errorf("--to %w", err)
		}
		return admin.PlanReset(s.ctx, s.client, group, r.topics, position)
	}
	source, exists := listed[r.source]
	if !exists {
		return offsetreset.Plan{}, fmt.Errorf("--from-group %s: %w", r.source, kerr.GroupIDNotFound)
	}
	return admin.PlanCopy(s.ctx, s.client, group, r.topics, source)
}

func (r *resetter) run(s *session, args []string) error {
	listed, err := s.admin.ListGroups(s.ctx)
	if err != nil {
		return err
	}
	group, exists := listed[args[0]] // one that does not exist yet can be given a place to start
	group.Group = args[0]
	active := admin.HasMembers(group)
	errActive := fmt.Errorf("group %s has members, which would overwrite the offsets\nstop them first; klamm groups members shows them", group.Group)
	if active && r.execute {
		return errActive
	}
	plan, err := r.plan(s, group, listed)
	if err == nil && r.execute {
		err = admin.ExecuteReset(s.ctx, s.client, plan)
	}
	switch {
	case errors.Is(err, offsetreset.ErrHasMembers): // one has joined since the listing
		return errActive
	case errors.Is(err, offsetreset.ErrNothingCommitted):
		return fmt.Errorf("group %s has committed nothing\ncheck its name with klamm groups, or say what to reset with --topic", group.Group)
	case errors.Is(err, offsetreset.ErrNothingToCopy):
		return fmt.Errorf("group %s has no offsets to copy there\nklamm groups lag shows those that it has", r.source)
	case err != nil:
		return err
	}

	var moves []move
	table := terminal.NewTable("TOPIC", ">PARTITION", ">FROM", ">TO")
	for _, m := range plan.Moves {
		moves = append(moves, move{m.Topic, m.Partition, m.From, m.To})
		table.Add(m.Topic, m.Partition, terminal.Figure(m.From), m.To)
	}
	err = s.show(resetOutcome{group.Group, r.execute, moves}, table)
	switch {
	case !exists && r.execute:
		s.note("There was no such group, so it has been created. If its name was mistyped, remove it with klamm groups delete.")
	case !exists:
		s.note("Nothing has changed. There is no such group: --execute would create it, with these offsets.")
	case active:
		s.note("Nothing has changed. Stop the group's members, then add --execute to commit these offsets.")
	case !r.execute:
		s.note("Nothing has changed. Add --execute to commit these offsets.")
	}
	return err
}
