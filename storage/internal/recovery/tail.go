package recovery

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Expected is what is known of a log's latest batches from outside it. The zero value expects nothing.
type Expected struct {
	// Contiguous says that the topic is not compacted, so that its offsets have no gaps.
	Contiguous bool
	// EpochsBelow is one more than the partition's leader epoch.
	EpochsBelow int32
}

// lostEpochs is more elections than controllers are taken to forget when they are
// restored from a backup, after which a sound log can be ahead of their epochs.
const lostEpochs = 64

// tailCheck judges the offsets and leader epochs of the batches past the checkpoint,
// which neither a CRC nor a header sum covers, by their neighbours.
type tailCheck struct {
	Expected
	// fromOffset is where the header sums end.
	fromOffset int64
	// last is nil until a batch past the checkpoint has been read.
	last *tailBatch
}

type tailBatch struct {
	path                     string
	position                 int64
	baseOffset, offsetBefore int64
	epoch, epochBefore       int32
}

func newTailCheck(v *checkpoint.Listing, expected Expected) tailCheck {
	check := tailCheck{Expected: expected}
	if v.Inherited {
		check.fromOffset = math.MaxInt64
	} else if v.Has(format.CheckpointFile) {
		check.fromOffset = v.Saved.EndOffset
	}
	if v.Tail.HeaderSum != 0 && v.Tail.BaseOffset <= check.fromOffset {
		check.fromOffset = max(check.fromOffset, v.Tail.EndOffset)
	}
	return check
}

// next takes the batch that is about to extend s, and judges the one before it.
func (c *tailCheck) next(s *segment.Segment, batch protocol.Batch, epochBefore int32) error {
	if s.EndOffset < c.fromOffset {
		return nil
	}
	if b := c.last; b == nil {
		c.last = new(tailBatch)
	} else if after := batch.LeaderEpoch(); b.epochBefore <= after && (b.epoch < b.epochBefore || b.epoch > after) {
		return b.damage("a batch has leader epoch %d between %d and %d", b.epoch, b.epochBefore, after)
	}
	*c.last = tailBatch{s.Data.Path, s.Size, batch.BaseOffset(), s.EndOffset, batch.LeaderEpoch(), epochBefore}
	return nil
}

// end judges the last batch, which has no neighbour after it. It is damaged if it is out
// of line, and one flipped bit would explain that.
func (c *tailCheck) end() error {
	b := c.last
	if b == nil {
		return nil
	}
	if c.Contiguous && bits.OnesCount64(uint64(b.baseOffset^b.offsetBefore)) == 1 {
		return b.damage("a batch has base offset %d where %d is next", b.baseOffset, b.offsetBefore)
	}
	outOfLine := b.epoch < b.epochBefore || b.epoch-c.EpochsBelow >= lostEpochs-1
	if c.EpochsBelow > 0 && outOfLine && bits.OnesCount32(uint32(b.epoch^max(b.epochBefore, 0))) == 1 {
		return b.damage("a batch has leader epoch %d after %d", b.epoch, b.epochBefore)
	}
	return nil
}

func (b *tailBatch) damage(reason string, args ...any) error {
	return &diskio.DamageError{Path: b.path, Position: b.position, Reason: fmt.Sprintf(reason, args...)}
}
