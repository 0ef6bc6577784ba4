package standin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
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

func (r *resetFlags) apply(command *cobra.Command, s *session, group, state string) error {
	at := slices.IndexFunc(resetTargets, command.Flags().Changed)
	switch {
	case at < 0:
		return fmt.Errorf("--reset-offsets needs one of --%s", strings.Join(resetTargets, ", --"))
	case len(r.topics) == 0 && !r.allTopics:
		return errors.New("--reset-offsets needs --topic or --all-topics")
	case state != "" && state != "Empty" && state != "Dead":
		return fmt.Errorf("group '%s' is %s; stop its members before resetting its offsets", group, state)
	}
	committed, err := s.admin.FetchOffsets(s.ctx, group)
	if err != nil {
		return err
	}
	partitions, err := r.partitions(s, committed)
	if err != nil || len(partitions) == 0 {
		return err
	}
	offsets, err := r.plan(s, resetTargets[at], partitions, committed)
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

func (r *resetFlags) partitions(s *session, committed kadm.OffsetResponses) (kadm.TopicsSet, error) {
	if r.allTopics {
		return committed.Partitions(), nil
	}
	var set kadm.TopicsSet
	for _, argument := range r.topics {
		topic, list, listed := strings.Cut(argument, ":")
		if !listed {
			details, err := s.admin.ListTopicsWithInternal(s.ctx, topic)
			if err = errors.Join(err, details.Error()); err != nil {
				return nil, fmt.Errorf("topic %s: %w", topic, err)
			}
			set.Add(topic, details[topic].Partitions.Numbers()...)
			continue
		}
		for text := range strings.SplitSeq(list, ",") {
			partition, err := strconv.ParseUint(text, 10, 31)
			if err != nil {
				return nil, fmt.Errorf("--topic %q is not TOPIC[:PARTITION,...]", argument)
			}
			set.Add(topic, int32(partition))
		}
	}
	return set, nil
}

// plan returns each partition's new offset, held within its log.
func (r *resetFlags) plan(s *session, target string, partitions kadm.TopicsSet, committed kadm.OffsetResponses) (kadm.Offsets, error) {
	starts, startErr := s.admin.ListStartOffsets(s.ctx, partitions.Topics()...)
	ends, endErr := s.admin.ListEndOffsets(s.ctx, partitions.Topics()...)
	err := errors.Join(startErr, endErr, starts.Error(), ends.Error())
	var timed kadm.ListedOffsets
	if err == nil && target == "to-datetime" {
		timed, err = r.offsetsAtTime(s, partitions.Topics())
	}
	if err != nil {
		return nil, err
	}
	var offsets kadm.Offsets
	partitions.Each(func(topic string, partition int32) {
		end, exists := ends.Lookup(topic, partition)
		commit, hasCommit := committed.Lookup(topic, partition)
		start, offset := starts[topic][partition].Offset, end.Offset
		switch {
		case !exists:
			err = fmt.Errorf("topic %s has no partition %d", topic, partition)
		case target == "to-earliest":
			offset = start
		case target == "to-offset":
			offset = r.offset
		case target == "to-datetime":
			offset = timed[topic][partition].Offset
		case target != "to-latest" && hasCommit:
			offset = commit.At + min(r.shift, end.Offset)
		case target == "shift-by":
			err = fmt.Errorf("the group has no offset to shift in %s-%d", topic, partition)
		}
		offsets.AddOffset(topic, partition, min(max(offset, start), end.Offset), -1)
	})
	return offsets, err
}

func (r *resetFlags) offsetsAtTime(s *session, topics []string) (kadm.ListedOffsets, error) {
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, r.datetime); err == nil {
			offsets, err := s.admin.ListOffsetsAfterMilli(s.ctx, at.UnixMilli(), topics...)
			return offsets, errors.Join(err, offsets.Error())
		}
	}
	return nil, fmt.Errorf("--to-datetime %q is not YYYY-MM-DDThh:mm:ss.sss", r.datetime)
}
