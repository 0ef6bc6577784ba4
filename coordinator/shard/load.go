package shard

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

const (
	// concurrentLoads bounds the read buffers of a broker that takes over many
	// partitions at once.
	concurrentLoads = 4

	firstLoadRetry = 100 * time.Millisecond
	// maxLoadDoublings stops the back-off at about 25 seconds.
	maxLoadDoublings = 8
)

// load replays the log to its end, not only to the high watermark: a new
// leader's high watermark may trail what its predecessor acknowledged, and all
// that a leader holds will commit unless it loses the partition.
func (s *Shard) load(slots chan struct{}, failures int) error {
	if failures > 0 {
		select {
		case <-time.After(firstLoadRetry << min(failures-1, maxLoadDoublings)):
		case <-s.life.Done():
			return nil
		}
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-s.life.Done():
		return nil
	}

	bounds, err := s.log.Bounds()
	if err != nil {
		return err
	}
	var buffer []byte
	for offset := bounds.Start; offset < bounds.End; {
		if buffer, err = s.log.Read(s.life, buffer[:0], offset); err != nil {
			return fmt.Errorf("reading at offset %d: %w", offset, err)
		}
		if len(buffer) == 0 {
			break
		}
		if _, err := s.Locked(func() (err error) { offset, err = s.replay(buffer, offset); return err }); err != nil {
			return fmt.Errorf("at offset %d: %w", offset, err)
		}
	}
	s.noteCommitted(bounds.HighWatermark)
	s.run(func() {
		s.lastWrite = Appended{EndOffset: bounds.End}
		s.state.Loaded()
	})
	return nil
}

// replay applies the batches that were read at offset, and returns the offset
// after the last one that it applied.
func (s *Shard) replay(batches []byte, offset int64) (int64, error) {
	for len(batches) > 0 {
		batch, rest, err := protocol.NextBatch(batches)
		if err != nil {
			return offset, err
		}
		if err := batch.CheckCRC(); err != nil {
			return offset, err
		}
		if err := s.apply(batch); err != nil {
			return offset, err
		}
		offset, batches = batch.LastOffset()+1, rest
	}
	return offset, nil
}

// isReady reports whether loading has ended.
func (s *Shard) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

func (s *Shard) errLoading() error {
	return protocol.Errorf(kerr.CoordinatorLoadInProgress, "%s is still loading", s.name())
}
