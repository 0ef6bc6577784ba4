package standin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/offsetreset"
)

// resetFlags are the flags of kafka-consumer-groups --reset-offsets.
type resetFlags struct {
	topics             []string
	allTopics, execute bool
	offset, shift      int64
	datetime           string
}

var resetTargets = []string{"to-earliest", "to-latest", "to-current", "to-offset", "shift-by", "to-datetime"}

func (r *resetFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&r.topics, "topic", nil, "reset `TOPIC[:PARTITION,...]`; may be repeated")
	flags.BoolVar(&r.allTopics, "all-topics", false, "reset every partition that the group has committed")
	flags.Bool("to-earliest", false, "go to the first record")
	flags.Bool("to-latest", false, "go to the end")
	flags.Bool("to-current", false, "stay at the committed offset")
	flags.Int64Var(&r.offset, "to-offset", 0, "go to this offset")
	flags.Int64Var(&r.shift, "shift-by", 0, "go forward or back by this many")
	flags.StringVar(&r.datetime, "to-datetime", "", "go to the first record at or after `YYYY-MM-DDThh:mm:ss.sss`, in UTC unless a zone follows")
	flags.BoolVar(&r.execute, "execute", false, "commit the new offsets")
	flags.Bool("dry-run", false, "only show the new offsets, which is the default")
	command.MarkFlagsMutuallyExclusive(resetTargets...)
	command.MarkFlagsMutuallyExclusive("execute", "dry-run")
	command.MarkFlagsMutuallyExclusive("topic", "all-topics")
}

func (r *resetFlags) apply(command *cobra.Command, s *session, group string, listed kadm.ListedGroup) error {
	at := slices.IndexFunc(resetTargets, command.Flags().Changed)
	switch {
	case at < 0:
		return fmt.Errorf("--reset-offsets needs one of --%s", strings.Join(resetTargets, ", --"))
	case len(r.topics) == 0 && !r.allTopics:
		return errors.New("--reset-offsets needs --topic or --all-topics")
	case admin.HasMembers(listed):
		return fmt.Errorf("group '%s' is %s; stop its members before resetting its offsets", group, listed.State)
	}
	position, err := r.position(resetTargets[at])
	if err != nil {
		return err
	}
	// The type is left out, so that this tool never alters a share group.
	plan, err := admin.PlanReset(s.ctx, s.client, kadm.ListedGroup{Group: group}, r.topics, position)
	if errors.Is(err, offsetreset.ErrNothingCommitted) {
		return nil
	}
	if err != nil {
		return err
	}
	if r.execute {
		if err := admin.ExecuteReset(s.ctx, s.client, plan); err != nil {
			return err
		}
	} else if !command.Flags().Changed("dry-run") {
		fmt.Fprintln(s.errOut, "warning: nothing is changed without --execute")
	}
	rows := [][]string{{"GROUP", "TOPIC", "PARTITION", "NEW-OFFSET"}}
	for _, move := range plan.Moves {
		rows = append(rows, []string{group, move.Topic, fmt.Sprint(move.Partition), fmt.Sprint(move.To)})
	}
	fmt.Fprintln(s.out)
	printTable(s.out, []int{15, 15, 10, 0}, rows)
	return nil
}

func (r *resetFlags) position(target string) (offsetreset.Position, error) {
	switch target {
	case "to-earliest":
		return offsetreset.Position{Origin: offsetreset.FromStart}, nil
	case "to-latest":
		return offsetreset.Position{Origin: offsetreset.FromEnd}, nil
	case "to-offset":
		return offsetreset.Position{Origin: offsetreset.FromZero, Distance: r.offset}, nil
	case "to-datetime":
		at, ok := admin.ParseTime(r.datetime)
		if !ok {
			return offsetreset.Position{}, fmt.Errorf("--to-datetime %q is not YYYY-MM-DDThh:mm:ss.sss", r.datetime)
		}
		return offsetreset.Position{Origin: offsetreset.FromTime, Time: at}, nil
	}
	return offsetreset.Position{Origin: offsetreset.FromCommit, Distance: r.shift}, nil
}
