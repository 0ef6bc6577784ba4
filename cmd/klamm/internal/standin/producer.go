package standin

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

type producerTool struct {
	connection         connect.Flags
	topic, codec, acks string
	sync               bool
	readerProperties   []string
}

func newProducerCommand() *cobra.Command {
	var p producerTool
	command := &cobra.Command{Short: "Produce each line of standard input as a record", Args: cobra.MaximumNArgs(1), RunE: p.run}
	flags := command.Flags()
	p.connection.Register(flags)
	flags.StringVar(&p.topic, "topic", "", "the topic to produce to")
	flags.StringVar(&p.codec, "compression-codec", "none", "none, gzip, snappy, lz4 or zstd")
	flags.Lookup("compression-codec").NoOptDefVal = "gzip"
	flags.StringVar(&p.acks, "request-required-acks", "all", "0, 1, or -1 for all")
	flags.BoolVar(&p.sync, "sync", false, "wait for each record before sending the next")
	flags.StringArrayVar(&p.readerProperties, "reader-property", nil,
		"how to read a line, as `KEY=VALUE`: parse.key, key.separator, parse.headers, headers.delimiter, headers.separator, headers.key.separator, null.marker, ignore.error")
	alias(command, map[string]string{
		"broker-list": "bootstrap-server", "property": "reader-property",
		"producer.config": "command-config", "producer-property": "command-property",
	})
	return command
}

func (p *producerTool) run(command *cobra.Command, args []string) error {
	// The codec's value is optional, so the flag parser leaves it as an argument.
	if len(args) == 1 {
		if !command.Flags().Changed("compression-codec") {
			return fmt.Errorf("unexpected argument %q", args[0])
		}
		p.codec = args[0]
	}
	if p.topic == "" {
		return errors.New("--topic is needed")
	}
	format, err := newLineFormat(p.readerProperties)
	if err != nil {
		return err
	}
	properties, err := p.connection.Properties(connect.Properties{"client.id": "console-producer", "compression.type": p.codec, "acks": p.acks})
	if err != nil {
		return err
	}
	settings := newReader(properties)
	maxBytes := settings.number("max.request.size", 1<<20)
	options := append(producerOptions(settings), kgo.DefaultProduceTopic(p.topic), kgo.ProducerBatchMaxBytes(maxBytes))
	if err := settings.finishClient(command); err != nil {
		return err
	}
	client, err := properties.Dial(command.Context(), options...)
	if err != nil {
		return err
	}
	defer client.Close()

	input := stream.Input{
		Reader: command.InOrStdin(), Framing: stream.JavaLines, Parse: format.parse, Sync: p.sync,
		MaxBytes: int(maxBytes), Limit: fmt.Sprintf("max.request.size, %d bytes", maxBytes),
		Warn: func(message string) { command.PrintErrln(message) },
	}
	if terminal.Is(command.InOrStdin()) && terminal.Is(command.OutOrStdout()) {
		input.Prompt = func() { fmt.Fprint(command.OutOrStdout(), ">") }
	}
	return stream.Produce(command.Context(), client, input)
}

func producerOptions(settings *reader) []kgo.Opt {
	acks := choose(settings, "acks", "all", stream.Acks)
	options := []kgo.Opt{
		kgo.AllowAutoTopicCreation(),
		kgo.RequiredAcks(acks),
		kgo.ProducerLinger(time.Duration(settings.number("linger.ms", 5)) * time.Millisecond),
		kgo.RecordDeliveryTimeout(time.Duration(settings.number("delivery.timeout.ms", 120_000)) * time.Millisecond),
		kgo.ProducerBatchCompression(choose(settings, "compression.type", "none", stream.Codecs)),
	}
	if !settings.flag("enable.idempotence", true) || acks != kgo.AllISRAcks() {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	return options
}
