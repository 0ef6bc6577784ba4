package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/offsetreset"
)

// newTopicInterval is how often a consumer with a pattern looks for new topics.
const newTopicInterval = 2 * time.Second

type consumer struct {
	from, group, format string
	until, pattern      string
	key, value          string
	count               uint32
	exit, uncommitted   bool
	decode              string
	registry            *registryFlags
}

func newConsumeCommand() *cobra.Command {
	var c consumer
	command := &cobra.Command{
		Use: "consume TOPIC[:PARTITION,...]...", Short: "Print records, and wait for more", Args: needs(0, -1),
		Example: "  klamm consume orders --from -10\n  klamm consume orders:3 --from 4121 -n 1 --json\n  klamm consume orders -e -f '%o %k %v\\n'\n  klamm consume orders --decode --value '\"total\":0'\n" +
			"  klamm consume --pattern 'orders-.*' --from 2h --until 1h",
	}
	cluster := newCluster(command, "print each record as a line of JSON")
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if (len(args) == 0) == (c.pattern == "") {
			return fmt.Errorf("usage: %s\nname the topics, or else give --pattern", command.UseLine())
		}
		return nil
	}
	command.RunE, command.ValidArgsFunction = cluster.run(c.run), cluster.completeTopics()
	flags := command.Flags()
	flags.StringVarP(&c.from, "from", "o", "earliest", "start at `POSITION`: -N for each partition's last N, "+admin.PositionForms)
	flags.StringVar(&c.until, "until", "", "stop before `POSITION`, which is written as for --from, or else where the partitions end now")
	flags.StringVar(&c.pattern, "pattern", "", "read the topics whose whole names match `REGEXP`, in place of named ones")
	flags.StringVar(&c.key, "key", "", "print only records with a match for `REGEXP` in the key; with --decode, in its JSON")
	flags.StringVar(&c.value, "value", "", "print only records with a match for `REGEXP` in the value; with --decode, in its JSON")
	flags.StringVarP(&c.group, "group", "g", "", "join this group, start from its commits, and commit what is printed")
	flags.Uint32VarP(&c.count, "count", "n", 0, "stop after this many records")
	flags.BoolVarP(&c.exit, "exit", "e", false, "stop where the partitions end now, waiting up to --timeout for an open transaction")
	flags.BoolVar(&c.uncommitted, "uncommitted", false, "print the records of open and aborted transactions too")
	flags.StringVarP(&c.format, "format", "f", `%v\n`, "print each record by `LAYOUT`: %t topic, %p partition, %o offset, %d timestamp, %k key, %v value, %h{%k=%v } headers")
	flags.StringVar(&c.decode, "decode", "", "print keys and values that name a schema as JSON; --decode=key or --decode=value decodes only that `PART`")
	flags.Lookup("decode").NoOptDefVal = "both"
	c.registry = newRegistryFlags(command, cluster)
	completeFlag(command, "decode", "key", "value", "both")
	command.MarkFlagsMutuallyExclusive("format", "json")
	completeFlag(command, "from", "earliest", "latest")
	_ = command.RegisterFlagCompletionFunc("group", cluster.completeGroups()) // it fails only for a flag that does not exist
	return command
}

func (c *consumer) run(s *session, args []string) (err error) {
	c.exit = c.exit || s.command.Flags().Changed("until")
	if c.pattern != "" {
		switch args, err = s.topicsMatching(c.pattern); {
		case err != nil:
			return err
		case len(args) == 0 && c.exit:
			return fmt.Errorf("no topic's whole name matches %q\nklamm topics lists the topics", c.pattern)
		case len(args) == 0:
			s.note("No topic's whole name matches %q yet.", c.pattern)
		}
	}
	output := stream.Output{Writer: s.command.OutOrStdout(), Count: -1, Idle: -1}
	if s.command.Flags().Changed("count") {
		output.Count = int(c.count)
	}
	var decoding *decoding
	if flags := s.command.Flags(); flags.Changed("decode") {
		decoding, err = newDecoding(s, c.registry, c.decode)
	} else if flags.Changed("registry") || flags.Changed("http") {
		err = errors.New("a registry is of use only with --decode")
	}
	if err != nil {
		return err
	}
	if output.Print, err = c.newSelectivePrinter(s, decoding); err != nil {
		return err
	}
	position, err := admin.ParsePosition(c.from, offsetreset.FromEnd)
	if err != nil {
		return fmt.Errorf("--from %w", err)
	}
	position.Committed = !c.uncommitted
	namesPartitions := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, ":") })
	if namesPartitions && c.group != "" {
		return errors.New("a group chooses its members' partitions; leave out --group or the partitions")
	}
	starts, err := c.starts(s, args, position)
	if err == nil && c.exit {
		output.End = &stream.End{Group: c.group, Committed: !c.uncommitted, Patience: s.timeout, Waiting: func(obstacle error) {
			s.note("Waiting up to %v: %v", s.timeout, obstacle)
		}}
		if output.End.Until, err = c.stops(s, starts); err == nil {
			err = output.End.Find(s.ctx, s.client, starts)
		}
	}
	if err != nil {
		return err
	}

	options := append(stream.ConsumerOptions(), kgo.KeepControlRecords(), kgo.ConsumeStartOffset(startOffset(position)))
	if !c.uncommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if c.pattern != "" && !c.exit { // which also reads topics that are created later
		args, options = []string{wholeName(c.pattern)}, append(options, kgo.ConsumeRegex(), kgo.MetadataMaxAge(newTopicInterval))
	}
	switch {
	case c.group != "":
		output.Member = &stream.Member{Start: position}
		options = slices.Concat(append(options, kgo.ConsumeTopics(args...)), stream.GroupOptions(c.group), output.Member.Options())
	case c.exit, namesPartitions:
		options = append(options, kgo.ConsumePartitions(starts.KOffsets()))
	default: // which also reads partitions that are added later
		options = append(options, kgo.ConsumeTopics(args...))
	}
	client, err := s.dial(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = stream.Consume(s.command.Context(), client, output)
	return errors.Join(err, decoding.err())
}

// starts returns where reading begins in each partition.
func (c *consumer) starts(s *session, args []string, position offsetreset.Position) (kadm.Offsets, error) {
	partitions, err := admin.Partitions(s.ctx, s.admin, args)
	if err != nil {
		return nil, err
	}
	starts, err := admin.Resolve(s.ctx, s.client, position, partitions)
	if err != nil || c.group == "" || !c.exit {
		return starts, err
	}
	committed, err := admin.Committed(s.ctx, s.admin, kadm.ListedGroup{Group: c.group})
	committed.Each(func(commit kadm.Offset) {
		if partitions.Lookup(commit.Topic, commit.Partition) {
			starts[commit.Topic][commit.Partition] = commit
		}
	})
	return starts, err
}

// stops returns the offsets that --until names, if it is given.
func (c *consumer) stops(s *session, starts kadm.Offsets) (kadm.Offsets, error) {
	if !s.command.Flags().Changed("until") {
		return nil, nil
	}
	position, err := admin.ParsePosition(c.until, offsetreset.FromEnd)
	if err != nil {
		return nil, fmt.Errorf("--until %w", err)
	}
	// -N counts from the same end as for --from, and latest is the end that --exit stops at.
	position.Committed = !c.uncommitted && position.Distance != 0
	return admin.Resolve(s.ctx, s.client, position, starts.TopicsSet())
}

func startOffset(position offsetreset.Position) kgo.Offset {
	switch position.Origin {
	case offsetreset.FromEnd:
		return kgo.NewOffset().AtEnd().Relative(position.Distance)
	case offsetreset.FromZero:
		return kgo.NewOffset().At(position.Distance)
	case offsetreset.FromTime:
		return kgo.NewOffset().AfterMilli(max(position.Time.UnixMilli(), 0))
	default:
		return kgo.NewOffset().AtStart()
	}
}
