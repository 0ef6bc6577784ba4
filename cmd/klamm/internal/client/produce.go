package client

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/registryclient"
)

type producer struct {
	key, separator, codec, acks string
	headers                     []string
	partition                   int32
	whole, tombstones           bool
	keySchema, valueSchema      schemaFlags
	registry                    *registryFlags
}

func newProduceCommand() *cobra.Command {
	var p producer
	command := &cobra.Command{
		Use: "produce TOPIC", Short: "Produce each line of standard input as a record", Args: needs(1, 1),
		Example: "  echo hello | klamm produce greetings\n  klamm produce orders -K : < orders.txt\n  klamm produce orders --schema orders-value < orders.jsonl",
	}
	c := newCluster(command, "read each line as a record in JSON, as consume --json writes them")
	command.RunE, command.ValidArgsFunction = c.run(p.run), c.completeTopics()
	flags := command.Flags()
	flags.StringVarP(&p.key, "key", "k", "", "give every record this key")
	flags.StringVarP(&p.separator, "key-separator", "K", "", "take each line's key from before the first `TEXT`, in which \\t is a tab")
	flags.StringArrayVarP(&p.headers, "header", "H", nil, "add the header `KEY=VALUE` to every record; may be repeated")
	flags.Int32VarP(&p.partition, "partition", "p", anyPartition, "the partition; -1 chooses by key, as Java's producer does, and if given overrides those in --json")
	flags.BoolVar(&p.whole, "whole", false, "send all of the input as one record, byte for byte")
	flags.BoolVar(&p.tombstones, "tombstones", false, "send an empty value as null, which deletes its key from a compacted topic")
	flags.StringVarP(&p.codec, "compression", "z", "none", "none, gzip, snappy, lz4 or zstd")
	flags.StringVar(&p.acks, "acks", "all", "the replicas to wait for: 0, 1 or all")
	p.registry = newRegistryFlags(command, c)
	p.keySchema.register(command, p.registry, registryclient.Key, "key-")
	p.valueSchema.register(command, p.registry, registryclient.Value, "")
	command.MarkFlagsMutuallyExclusive("key", "key-separator", "json")
	completeFlag(command, "compression", "none", "gzip", "snappy", "lz4", "zstd")
	completeFlag(command, "acks", "0", "1", "all")
	return command
}

func (p *producer) run(s *session, args []string) error {
	topic := args[0]
	target := &copyTarget{session: s, topic: topic}
	if flags := s.command.Flags(); flags.Changed("key-schema") && !s.json && !flags.Changed("key") && p.separator == "" {
		return errors.New("--key-schema needs keys: pass --key, --key-separator or --json")
	}
	encoding, err := newEncoding(s, p.registry, p.keySchema, p.valueSchema)
	if err != nil {
		return err
	}
	parse, err := p.parser(s, target, encoding)
	if err != nil {
		return err
	}
	options, err := p.options(s, topic)
	if err != nil {
		return err
	}
	maxBytes := s.maxBatchBytes(topic)
	client, err := s.dial(append(options, kgo.ProducerBatchMaxBytes(int32(maxBytes)), kgo.MaxBufferedBytes(max(32<<20, 2*maxBytes)))...)
	if err != nil {
		return err
	}
	defer client.Close()
	target.producer = client

	input := stream.Input{
		Reader: s.command.InOrStdin(), Parse: parse, MaxBytes: maxBytes,
		Limit: fmt.Sprintf("the topic's max.message.bytes, %d\nklamm topics alter %s --config max.message.bytes=BYTES raises that", maxBytes, topic),
	}
	readsJSON := s.json || encoding.chosen[registryclient.Value] != nil
	switch {
	case p.whole && readsJSON:
		input.Framing = stream.WholeText
	case p.whole:
		input.Framing = stream.WholeBytes
	case !readsJSON:
		input.Warn = func(message string) { s.note("%s", message) }
	}
	if readsJSON {
		input.MaxBytes *= len(`\u0000`)
	}
	if terminal.Is(input.Reader) && !p.whole {
		s.note("Each line goes to %s as a record. Ctrl-D ends.", topic)
	}
	err = stream.Produce(s.command.Context(), client, input)
	if errors.Is(err, kerr.PolicyViolation) { // the client does not pass the broker's message on
		return fmt.Errorf("%w\na topic that a mirror copies takes no writes until it is promoted; klamm mirror lists the mirrors", err)
	}
	return err
}

// maxBatchBytes returns what the topic takes, or Kafka's default where that cannot be asked.
func (s *session) maxBatchBytes(topic string) int {
	configs, _ := s.topicConfigs(topic)
	for _, config := range configs {
		if limit, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "max.message.bytes" {
			return min(max(limit, 512), 99<<20) // the client's own bounds
		}
	}
	return 1<<20 + 12
}

func (p *producer) options(s *session, topic string) ([]kgo.Opt, error) {
	codec, known := stream.Codecs[p.codec]
	if !known {
		return nil, fmt.Errorf("--compression must be none, gzip, snappy, lz4 or zstd, not %q", p.codec)
	}
	acks, known := stream.Acks[p.acks]
	if !known {
		return nil, fmt.Errorf("--acks must be 0, 1 or all, not %q", p.acks)
	}
	options := []kgo.Opt{
		kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation(), kgo.RequiredAcks(acks), kgo.ProducerBatchCompression(codec),
		kgo.RecordPartitioner(partitioner{}),
		// A delivery timeout would count from each record's timestamp, which for a
		// copied one is long ago. Retries come up to five seconds apart.
		kgo.RecordRetries(5 + int(s.timeout/(5*time.Second))),
	}
	if acks != kgo.AllISRAcks() {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if p.partition == anyPartition {
		return options, nil
	}
	if _, err := admin.Partitions(s.ctx, s.admin, []string{fmt.Sprint(topic, ":", p.partition)}); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, err
	}
	return options, nil
}

func (p *producer) parser(s *session, target *copyTarget, encoding *encoding) (func([]byte) (*kgo.Record, error), error) {
	var headers []kgo.RecordHeader
	for _, pair := range p.headers {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--header %q is not KEY=VALUE", pair)
		}
		headers = append(headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	var key []byte
	if s.command.Flags().Changed("key") {
		key = []byte(p.key)
	}
	separator := []byte(strings.ReplaceAll(p.separator, `\t`, "\t"))
	overridesPartition := s.command.Flags().Changed("partition")
	warnOfUndecoded := sync.OnceFunc(func() { s.note("warning: the input %s", stream.HasUndecoded) })
	encodesValues := encoding.chosen[registryclient.Value] != nil

	parseJSON := func(line []byte) (*kgo.Record, error) {
		parsed, err := parseJSONRecord(line)
		if parsed == nil {
			return nil, err
		}
		record := parsed.Record()
		if err := encoding.encodeJSON(record, parsed, p.tombstones); err != nil {
			return nil, err
		}
		if overridesPartition {
			record.Partition = p.partition
		} else if record.Partition != anyPartition {
			err = target.admit(record.Partition, parsed.PartitionCount)
		}
		return record, err
	}
	parseText := func(line []byte) (*kgo.Record, error) {
		if encodesValues {
			line = bytes.TrimPrefix(line, []byte(stream.ByteOrderMark))
		}
		record, blank := &kgo.Record{Key: key, Value: line, Partition: p.partition}, !p.whole && len(bytes.TrimSpace(line)) == 0
		if len(separator) > 0 {
			var found bool
			if record.Key, record.Value, found = encoding.cut(line, separator); !found && blank {
				return nil, nil // a blank line has no key, so it cannot be meant as a record
			} else if !found {
				return nil, fmt.Errorf("lacks the key separator %q", separator)
			}
		} else if blank && encodesValues && !p.tombstones {
			return nil, nil
		}
		return record, encoding.encodeText(record, p.tombstones)
	}
	parse := parseText
	if s.json {
		parse = parseJSON
	}
	return func(line []byte) (*kgo.Record, error) {
		record, err := parse(line)
		if record == nil || err != nil {
			return nil, err
		}
		if (s.json || encodesValues) && bytes.ContainsRune(line, utf8.RuneError) {
			warnOfUndecoded()
		}
		if p.tombstones && len(record.Value) == 0 {
			record.Value = nil
		}
		record.Headers = append(record.Headers, headers...)
		return record, nil
	}, nil
}
