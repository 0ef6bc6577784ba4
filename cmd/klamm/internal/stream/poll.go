package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrUnreadable is wrapped by the error for a batch that is damaged, or that the client cannot decode.
var ErrUnreadable = errors.New("has records that cannot be read")

// retryPause keeps an error that passes, such as a leader's move, from being asked for in a tight loop.
const retryPause = 100 * time.Millisecond

// ConsumerOptions are those that [Consume] needs of its client.
func ConsumerOptions() []kgo.Opt {
	// A broker's CORRUPT_MESSAGE counts as retriable, so the client would otherwise try for ever in silence.
	return []kgo.Opt{kgo.KeepRetryableFetchErrors(), kgo.FetchMaxWait(500 * time.Millisecond)}
}

// poll returns only the errors that the client would not get past. A negative limit is none.
func poll(ctx context.Context, client *kgo.Client, limit int, patience time.Duration) (records []*kgo.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetches := client.PollRecords(ctx, limit)
	fetches.EachError(func(topic string, partition int32, cause error) { err = cmp.Or(err, lasting(topic, partition, cause)) })
	if records = fetches.Records(); len(records) == 0 && err == nil {
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
		}
	}
	return records, err
}

// lasting returns a fetch's error, or nil if it passes by itself.
func lasting(topic string, partition int32, cause error) error {
	code, refused := errors.AsType[*kerr.Error](cause)
	_, lost := errors.AsType[*kgo.ErrDataLoss](cause)
	_, unreachable := errors.AsType[net.Error](cause)
	switch {
	case code == kerr.CorruptMessage:
	// A member that was dropped, as when its output was held up, joins again by itself.
	case code == kerr.UnknownMemberID, code == kerr.IllegalGeneration, code == kerr.RebalanceInProgress, refused && code.Retriable:
		return nil
	case refused, lost:
		return cause
	case topic == "", partition < 0, unreachable, errors.Is(cause, context.Canceled):
		return nil
	}
	return fmt.Errorf("%s-%d %w: %w", topic, partition, ErrUnreadable, cause)
}
