package stream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// ErrFilteredOut is what Print returns for a record that it passes over. That is committed, but not counted.
var ErrFilteredOut = errors.New("the record does not pass the filter")

// Output says how to print records, and when to stop.
type Output struct {
	Writer io.Writer
	Print  func(io.Writer, *kgo.Record) error
	// Count is the most records to print, and Idle the longest to wait for one.
	// Either is no limit if it is negative.
	Count int
	Idle  time.Duration
	// End, if set, is where to stop.
	End *End
	// Member, if set, commits. The client must have its options.
	Member *Member
}

// Consume prints records until a limit is reached, ctx ends or the writer's
// reader goes away, and returns how many. Not to reach an End is an error, unless
// the reader or Count asked for less. The client needs [ConsumerOptions].
func Consume(ctx context.Context, client *kgo.Client, o Output) (printed int, err error) {
	out := bufio.NewWriterSize(o.Writer, 64<<10)
	for arrived := time.Now(); err == nil && ctx.Err() == nil && !o.done(printed); {
		patience := time.Second
		if o.End.reached() {
			patience = retryPause // only the join is waited for
		}
		if o.Idle >= 0 {
			patience = min(patience, o.Idle-time.Since(arrived))
		}
		var records []*kgo.Record
		if records, err = poll(ctx, client, o.Count-printed, patience); len(records) == 0 {
			if o.Idle >= 0 && time.Since(arrived) >= o.Idle {
				break
			}
			if err == nil {
				err = o.End.skipUnreadable(ctx, client)
			}
			continue
		}
		records = o.End.keep(client, records)
		count, failure := o.print(out, records)
		if failure != nil {
			err = failure
			break
		}
		if printed, arrived = printed+count, time.Now(); o.Member != nil {
			client.MarkCommitRecords(records...)
		}
		if o.done(printed) && errors.Is(err, ErrUnreadable) {
			err = nil // the damage lies beyond what was asked for
		}
	}
	switch interrupted := ctx.Err() != nil && (err == nil || errors.Is(err, ctx.Err())); {
	case interrupted && o.End != nil && !o.done(printed):
		err = errors.New("interrupted before the end of the partitions")
	case interrupted, terminal.IsClosedPipe(err):
		err = nil
	}
	if o.Member != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		err = errors.Join(err, client.CommitMarkedOffsets(ctx))
	}
	return printed, err
}

func (o Output) done(printed int) bool {
	return printed == o.Count || o.End.reached() && !o.Member.joining()
}

func (o Output) print(out *bufio.Writer, records []*kgo.Record) (count int, err error) {
	for _, record := range records {
		if record.Attrs.IsControl() {
			continue
		}
		if err := o.Print(out, record); errors.Is(err, ErrFilteredOut) {
			continue
		} else if err != nil {
			_ = out.Flush() // the records before it are whole, and the first error is the one to report
			return 0, err
		}
		count++
	}
	return count, out.Flush()
}
