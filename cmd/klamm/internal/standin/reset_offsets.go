package standin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/admin"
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
	committed, err := admin.Committed(s.ctx, s.admin, kadm.ListedGroup{Group: group})
	partitions := committed.TopicsSet()
	if err == nil && !r.allTopics {
		partitions, err = admin.Partitions(s.ctx, s.admin, r.topics)
	}
	if err != nil || len(partitions) == 0 {
		return err
	}
	offsets, err := position.Resolve(s.ctx, s.client, partitions, committed)
	if err != nil {
		return err
	}
	if r.execute {
		if err := s.admin.CommitAllOffsets(s.ctx, group, offsets); err != nil {
			return err
		}
	} else if !command.Flags().Changed("dry-run") {
		fmt.Fprintln(s.errOut, "warning: nothing is changed without --execute")
	}
	rows := [][]string{{"GROUP", "TOPIC", "PARTITION", "NEW-OFFSET"}}
	for _, offset := range offsets.Sorted() {
		rows = append(rows, []string{group, offset.Topic, fmt.Sprint(offset.Partition), fmt.Sprint(offset.At)})
	}
	fmt.Fprintln(s.out)
	printTable(s.out, []int{15, 15, 10, 0}, rows)
	return nil
}

func (r *resetFlags) position(target string) (admin.Position, error) {
	switch target {
	case "to-earliest":
		return admin.Position{Origin: admin.FromStart}, nil
	case "to-latest":
		return admin.Position{Origin: admin.FromEnd}, nil
	case "to-offset":
		return admin.Position{Origin: admin.FromZero, Distance: r.offset}, nil
	case "to-datetime":
		at, ok := admin.ParseTime(r.datetime)
		if !ok {
			return admin.Position{}, fmt.Errorf("--to-datetime %q is not YYYY-MM-DDThh:mm:ss.sss", r.datetime)
		}
		return admin.Position{Origin: admin.FromTime, Time: at}, nil
	}
	return admin.Position{Origin: admin.FromCommit, Distance: r.shift}, nil
}
