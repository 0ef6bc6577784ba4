package standin

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/offsetreset"
)

type consumerTool struct {
	connection                               connect.Flags
	topic, include, group, offset, isolation string
	partition                                int32
	fromBeginning                            bool
	maxMessages, timeoutMillis               int
	formatterProperties                      []string
}

func newConsumerCommand() *cobra.Command {
	var c consumerTool
	command := &cobra.Command{Short: "Print records, one a line", Args: cobra.NoArgs, RunE: c.run}
	flags := command.Flags()
	c.connection.Register(flags)
	flags.StringVar(&c.topic, "topic", "", "the topic to read")
	flags.StringVar(&c.include, "include", "", "a regular expression for the topics to read")
	flags.StringVar(&c.group, "group", "", "the group to join and commit to")
	flags.Int32Var(&c.partition, "partition", -1, "read only this partition")
	flags.StringVar(&c.offset, "offset", "", "with --partition, start at this offset, or earliest or latest")
	flags.BoolVar(&c.fromBeginning, "from-beginning", false, "start at the earliest record, unless the group has committed")
	flags.StringVar(&c.isolation, "isolation-level", "read_uncommitted", "read_committed or read_uncommitted")
	flags.IntVar(&c.maxMessages, "max-messages", -1, "stop after this many records")
	flags.IntVar(&c.timeoutMillis, "timeout-ms", -1, "stop when no record has come for this long")
	flags.StringArrayVar(&c.formatterProperties, "formatter-property", nil,
		"what to print, as `KEY=VALUE`: print.timestamp, .partition, .offset, .headers, .key, .value; key.separator, line.separator, headers.separator, null.literal")
	alias(command, map[string]string{
		"whitelist": "include", "property": "formatter-property",
		"consumer.config": "command-config", "consumer-property": "command-property",
	})
	command.MarkFlagsOneRequired("topic", "include")
	for _, pair := range [][]string{{"topic", "include"}, {"partition", "include"}, {"partition", "group"}, {"offset", "from-beginning"}} {
		command.MarkFlagsMutuallyExclusive(pair...)
	}
	return command
}

func (c *consumerTool) run(command *cobra.Command, _ []string) error {
	printer, err := newRecordPrinter(c.formatterProperties, terminal.Is(command.OutOrStdout()))
	if err != nil {
		return err
	}
	properties, err := c.connection.Properties(connect.Properties{"client.id": "console-consumer", "isolation.level": c.isolation})
	if err != nil {
		return err
	}
	settings := newReader(properties)
	options, member, err := c.options(settings)
	if err := errors.Join(err, settings.finishClient(command)); err != nil {
		return err
	}
	ctx := command.Context()
	client, err := properties.Dial(ctx, options...)
	if err != nil {
		return err
	}
	defer client.Close()

	printed, err := stream.Consume(ctx, client, stream.Output{
		Writer: command.OutOrStdout(), Print: printer.print, Member: member,
		Count: c.maxMessages, Idle: time.Duration(c.timeoutMillis) * time.Millisecond,
	})
	command.PrintErrf("Processed a total of %d messages\n", printed)
	return err
}

func (c *consumerTool) options(settings *reader) (options []kgo.Opt, member *stream.Member, err error) {
	edges := map[string]kgo.Offset{"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd()}
	start := choose(settings, "auto.offset.reset", "latest", edges)
	if c.fromBeginning {
		start = edges["earliest"]
	}
	committed := choose(settings, "isolation.level", "", map[string]bool{"read_committed": true, "read_uncommitted": false})
	options = append(stream.ConsumerOptions(), kgo.AllowAutoTopicCreation(), kgo.ConsumeResetOffset(start))
	if committed {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	group, autoCommit := cmp.Or(c.group, settings.text("group.id", "")), settings.flag("enable.auto.commit", true)

	if c.partition >= 0 {
		if edge, named := edges[strings.ToLower(c.offset)]; named {
			start = edge
		} else if offset, err := strconv.ParseUint(c.offset, 10, 63); err == nil {
			start = kgo.NewOffset().At(int64(offset))
		} else if c.offset != "" {
			return nil, nil, fmt.Errorf("--offset must be earliest, latest or a number, not %q", c.offset)
		}
		return append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.topic: {c.partition: start}})), nil, nil
	}
	if c.offset != "" {
		return nil, nil, errors.New("--offset needs --partition")
	}
	if c.include != "" {
		options = append(options, kgo.ConsumeRegex(), kgo.ConsumeTopics("^(?:"+c.include+")$"))
	} else {
		options = append(options, kgo.ConsumeTopics(c.topic))
	}
	if group != "" {
		options = append(options, stream.GroupOptions(group)...)
	}
	if group != "" && autoCommit {
		member = &stream.Member{Start: offsetreset.Position{Origin: offsetreset.FromEnd, Committed: committed}}
		if start == edges["earliest"] {
			member.Start.Origin = offsetreset.FromStart
		}
		options = append(options, member.Options()...)
	}
	return options, member, nil
}
