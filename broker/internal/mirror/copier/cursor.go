package copier

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// windowBytes bounds how far a leader runs ahead of its disk and its followers: by twice as much.
const windowBytes = 16 << 20

// phase is what a cursor is about.
type phase int8

const (
	// comparing fetches the last batch of the copy again, to see that the source still has it.
	comparing phase = iota
	// probing follows if the source's high watermark lies below that batch. It fetches at the
	// copy's end, which a leader refuses if its log is shorter, and not if only its high watermark trails.
	probing
	copying
	// seeking and outOfRange wait for [fetcher.locate].
	seeking
	outOfRange
	// auditing waits for [cursor.audit].
	auditing
)

// cursor is one attempt to copy a partition from one leader of the source. Once it has
// been given to a fetcher, only that changes it. Any goroutine may end it.
type cursor struct {
	*partition
	link    *link
	route   route
	replica *replica.Partition
	log     *storage.Log
	ctx     context.Context
	end     context.CancelCauseFunc

	phase phase
	// next is where the log ends once all that has been taken is written, and lastEpoch
	// the source's leader epoch just before there, or -1.
	next      int64
	lastEpoch int32
	// start is where the source's log starts, or where the mirror does if that is later.
	start int64
	// refused is the offset that was out of range.
	refused int64
	// highWatermark is the source's, or -1. passedOver counts the latest responses that
	// brought nothing from below it.
	highWatermark int64
	passedOver    int
	// emptyBelow is the high watermark at the last call of confirmsGap.
	emptyBelow int64

	// local is the log here as of the last request. The window is the bytes taken since the
	// log ended at windowStart.
	local       storage.Offsets
	windowStart int64
	window      int

	gaps gapWatch
}

func newCursor(l *link, p *partition, to route) (*cursor, error) {
	c := &cursor{partition: p, link: l, route: to, lastEpoch: -1, highWatermark: -1}
	var err error
	if c.replica, err = l.options.Replicas.Lookup(p.topicID, p.Partition); err != nil {
		return nil, err
	}
	if c.next, err = c.replica.CopyEnd(p.leaderEpoch); err != nil {
		return nil, err
	}
	if c.log, err = c.replica.Log(); err != nil {
		return nil, err
	}
	lastWrite := c.log.LastWrite()
	p.ledger.update(func() {
		if p.ledger.checkedAt.IsZero() {
			p.ledger.checkedAt = lastWrite
		}
		if p.ledger.sourceEpochEnd == c.next {
			c.lastEpoch = p.ledger.sourceEpoch
		}
	})
	switch c.local = c.log.Offsets(); {
	case c.next == 0 && l.mirror.Since > 0 && p.Topic != protocol.SchemasTopic: // new records use old schemas
		c.phase = seeking
	case c.local.Start == c.next:
		c.phase = copying
	}
	c.gaps = gapWatch{suspect: &p.ledger.suspect}
	c.ctx, c.end = context.WithCancelCause(p.current)
	return c, nil
}

// fail ends the cursor, and has the link start another.
func (c *cursor) fail(err error) {
	if c.ctx.Err() == nil {
		c.end(err)
		c.link.noteTrouble(c.partition, err)
	}
}

func (c *cursor) position() position {
	switch {
	case c.phase == comparing:
		return position{c.next - 1, c.lastEpoch}
	case c.start > c.next:
		return position{c.start, -1}
	}
	return position{c.next, c.lastEpoch}
}

// prepare comes before each fetch. It says whether the cursor is to be part of that, and
// whether it will have more to do once the log here has committed what it holds.
func (c *cursor) prepare() (ready, awaitsCommit bool) {
	if c.phase == auditing {
		c.collectAudit()
	}
	c.local = c.log.Offsets()
	if c.phase == copying && c.local.Start < min(c.start, c.local.HighWatermark) {
		var err error
		if c.local.Start, err = c.replica.FollowStart(c.leaderEpoch, c.start); err != nil {
			c.fail(err)
		}
	}
	if c.window >= windowBytes && c.local.HighWatermark >= c.windowStart {
		c.windowStart, c.window = c.next, 0
	} else if c.window >= windowBytes {
		if _, err := c.replica.CopyEnd(c.leaderEpoch); err != nil {
			c.fail(err) // which says why nothing commits
		}
	}
	ready = c.ctx.Err() == nil && c.phase <= copying && c.window < windowBytes
	return ready, c.window >= windowBytes || c.phase == copying && c.local.Start < min(c.start, c.next)
}

// take reads the source's answer to the cursor's position, which is nil if a session left
// it out. All that was taken before has been written. alone says that no other partition was asked for.
func (c *cursor) take(part *kmsg.FetchResponseTopicPartition, askedAt time.Time, alone bool) (piece, error) {
	asked := c.position().offset
	var batches protocol.Batch
	switch {
	case part == nil && c.highWatermark < 0:
		return piece{}, errLeftOut
	case part == nil:
	case part.ErrorCode == kerr.OffsetOutOfRange.Code:
		c.refused, c.phase, c.passedOver = asked, outOfRange, 0
		return piece{}, nil
	case part.ErrorCode != 0:
		return piece{}, fmt.Errorf("the source refuses a fetch: %w", kerr.ErrorForCode(part.ErrorCode))
	case part.DivergingEpoch.EndOffset >= 0:
		return piece{}, c.stopf("was truncated to offset %d or below, after it had been copied up to %d", part.DivergingEpoch.EndOffset, c.next)
	default:
		c.highWatermark = max(part.HighWatermark, 0)
		c.start = max(c.start, min(part.LogStartOffset, c.highWatermark))
		var err error
		if batches, err = c.wholeBatches(part.RecordBatches, asked); err != nil {
			return piece{}, err
		}
	}
	if c.passedOver++; len(batches) > 0 || c.highWatermark <= asked {
		c.passedOver = 0
	}
	onlyGapLeft := alone && c.passedOver > 0 && len(part.RecordBatches) == 0 && c.confirmsGap()

	if c.phase != copying {
		var err error
		if batches, err = c.checkContinuity(batches, onlyGapLeft); err != nil || c.phase != copying {
			return piece{}, err
		}
	}
	c.ledger.noteContact(sourceEnd{max(c.highWatermark, c.next), askedAt}, c.local.HighWatermark)
	if err := c.checkOpenTransactions(part); err != nil {
		return piece{}, err
	}
	switch {
	case len(batches) > 0:
	case c.highWatermark > c.next && (onlyGapLeft || c.highWatermark == c.start):
		batches = protocol.Filler(c.highWatermark - 1)
	case c.highWatermark <= c.next:
		c.gaps.suspect.Store(false)
		c.ledger.update(func() { c.ledger.trouble = "" })
		fallthrough
	default:
		return piece{}, nil
	}
	return c.cut(batches)
}

// confirmsGap takes an empty answer, to a fetch of this partition alone, from below the high watermark.
// To pass over offsets in error would lose records, so it takes two alike. It also takes a compacted
// topic: from any other, such an answer may mean that a read from tiered storage took too long.
func (c *cursor) confirmsGap() bool {
	compacted, _ := c.replica.Compaction()
	again := c.emptyBelow == c.highWatermark
	c.emptyBelow = c.highWatermark
	return compacted && again
}

// epochOf leaves out an epoch that the source's leader cannot know, as in a log that was restored.
func (c *cursor) epochOf(batch protocol.Batch) int32 {
	if batch.LeaderEpoch() > c.route.leaderEpoch {
		return -1
	}
	return max(batch.LeaderEpoch(), -1)
}

// wholeBatches returns those of a response, up to one that is cut short or cannot be
// framed. It is an error if that is the first, which the next fetch then brings.
func (c *cursor) wholeBatches(records []byte, asked int64) (protocol.Batch, error) {
	const magicAt = 16
	rest := records
	for {
		batch, after, err := protocol.NextBatch(rest)
		if err != nil {
			break
		}
		if len(rest) == len(records) && batch.BaseOffset() < asked && batch.LastOffset() < asked {
			records = after
		}
		rest = after
	}
	switch first := protocol.Batch(rest); {
	case len(rest) < len(records) || len(rest) <= magicAt:
	case first.Magic() == 0 || first.Magic() == 1:
		return nil, c.stopf("holds messages in the format of Kafka 0.10 or earlier at offset %d, which Klamm cannot serve; a mirror with --since can begin after them", asked)
	case first.Magic() != 2 || first.Size() < protocol.BatchHeaderSize:
		return nil, fmt.Errorf("the source sent no record batch for offset %d", asked)
	}
	return records[:len(records)-len(rest)], nil
}

func (c *cursor) stopf(format string, args ...any) error {
	return stopf(c.route.leaderEpoch, "partition %d in the source %s", c.Partition, fmt.Sprintf(format, args...))
}
