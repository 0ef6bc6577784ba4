// Package stream moves records between a Kafka client and standard input or
// output, for klamm's own commands and for the stand-ins alike.
package stream

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Codecs are the compression codecs by name.
var Codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// Acks are the values of acks.
var Acks = map[string]kgo.Acks{"0": kgo.NoAck(), "1": kgo.LeaderAck(), "-1": kgo.AllISRAcks(), "all": kgo.AllISRAcks()}

// Input says how to make records of a reader.
type Input struct {
	Reader  io.Reader
	Framing Framing
	// Parse owns the line that it is given. It returns nil to skip it.
	Parse func(line []byte) (*kgo.Record, error)
	// MaxBytes bounds a line, and Limit names the setting behind it.
	MaxBytes int
	Limit    string
	// Prompt, if set, is called before each line is read.
	Prompt func()
	// Warn, if set, is told of the first line that may not be the text that its author saw.
	Warn func(message string)
	// Sync waits for each record before the next is read.
	Sync bool
}

// Produce sends each line as a record, until the input or ctx ends or a record
// fails. It returns once all that it has read is stored, or has failed.
func Produce(ctx context.Context, client *kgo.Client, in Input) (err error) {
	// Reading standard input cannot be interrupted, so it is left behind on a signal.
	failed, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	read := make(chan error, 1)
	go func() { read <- in.produceLines(ctx, failed, client, fail) }()
	select {
	case err = <-read:
	case <-failed.Done():
	case <-ctx.Done():
		err = errors.New("interrupted before the end of the input")
	}
	// The lines before a failed one are still on their way.
	_ = client.Flush(context.WithoutCancel(ctx)) // it fails only with its context
	if bad, ok := errors.AsType[*badLine](err); ok && context.Cause(failed) == nil {
		return fmt.Errorf("%w\n%s", err, bad.consequence())
	}
	return errors.Join(err, context.Cause(failed))
}

// badLine is the error for a line that cannot be made a record.
type badLine struct {
	error
	// sent counts the records before it.
	sent int
}

func (b *badLine) Unwrap() error { return b.error }

func (b *badLine) consequence() string {
	switch b.sent {
	case 0:
		return "nothing was sent"
	case 1:
		return "the 1 record before that line was sent, and nothing from it on"
	}
	return fmt.Sprintf("the %d records before that line were sent, and nothing from it on", b.sent)
}

func (in Input) produceLines(stop, failed context.Context, client *kgo.Client, fail func(error)) error {
	sent := 0
	for lines := (&lineReader{Input: in}); stop.Err() == nil && failed.Err() == nil; {
		if in.Prompt != nil {
			in.Prompt()
		}
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return &badLine{err, sent}
		}
		number := lines.number
		if in.Warn != nil {
			if odd := oddity(line); odd != "" {
				in.Warn(fmt.Sprintf("warning: line %d %s; its bytes, and those of any line like it, are sent as they are", number, odd))
				in.Warn = nil
			}
		}
		record, err := in.Parse(line)
		if err != nil {
			return &badLine{fmt.Errorf("line %d %w", number, err), sent}
		}
		if record == nil {
			continue
		}
		sent++
		client.Produce(context.WithoutCancel(failed), record, func(_ *kgo.Record, err error) {
			if err != nil {
				fail(fmt.Errorf("line %d was not stored: %w", number, err))
			}
		})
		if in.Sync {
			_ = client.Flush(failed) // it fails only with a record, which the caller reports
		}
	}
	return nil
}
