package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// GroupOptions make a client a member that commits only what has been printed.
func GroupOptions(group string) []kgo.Opt {
	// Java's consumers offer these two balancers, so either kind can join the other's group.
	return []kgo.Opt{kgo.ConsumerGroup(group), kgo.AutoCommitMarks(), kgo.Balancers(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer())}
}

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
	// Commits needs a client with GroupOptions.
	Commits bool
}

// Consume prints records until a limit is reached, ctx ends or the writer's
// reader goes away, and returns how many.
func Consume(ctx context.Context, client *kgo.Client, o Output) (printed int, err error) {
	out := bufio.NewWriterSize(o.Writer, 64<<10)
	for arrived := time.Now(); err == nil && ctx.Err() == nil && printed != o.Count && !o.End.reached(); {
		patience := time.Second
		if o.Idle >= 0 {
			patience = min(patience, o.Idle-time.Since(arrived))
		}
		var records []*kgo.Record
		if records, err = poll(ctx, client, o.Count-printed, patience); len(records) == 0 {
			if o.Idle >= 0 && time.Since(arrived) >= o.Idle {
				break
			}
			err = cmp.Or(err, o.End.skipUnreadable(ctx, client))
			continue
		}
		records = o.End.keep(records)
		count, failure := o.print(out, records)
		if failure != nil {
			err = failure
			break
		}
		if printed, arrived = printed+count, time.Now(); o.Commits {
			client.MarkCommitRecords(records...)
		}
	}
	if terminal.IsClosedPipe(err) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if o.Commits {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		err = errors.Join(err, client.CommitMarkedOffsets(ctx))
	}
	return printed, err
}

func (o Output) print(out *bufio.Writer, records []*kgo.Record) (count int, err error) {
	for _, record := range records {
		if record.Attrs.IsControl() {
			continue
		}
		if err := o.Print(out, record); err != nil {
			return 0, err
		}
		count++
	}
	return count, out.Flush()
}

// poll returns only the errors that the client would not get past. A negative limit is none.
func poll(ctx context.Context, client *kgo.Client, limit int, patience time.Duration) (records []*kgo.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetches := client.PollRecords(ctx, limit)
	fetches.EachError(func(_ string, _ int32, cause error) {
		code, refused := errors.AsType[*kerr.Error](cause)
		// A member that was dropped, as when its output was held up, joins again by itself.
		if refused && !code.Retriable && code != kerr.UnknownMemberID && code != kerr.IllegalGeneration {
			err = cause
		}
		if _, lost := errors.AsType[*kgo.ErrDataLoss](cause); lost {
			err = cause
		}
	})
	return fetches.Records(), err
}
