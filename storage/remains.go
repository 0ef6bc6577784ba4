package storage

import (
	"context"
	"slices"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Remains returns how far a repair could bring back a log that does not open: the
// offset after its last sound batch, and that batch's leader epoch. They are 0 and
// -1 if there is none. It changes nothing, and may read whole segments.
func (s *Store) Remains(ctx context.Context, id ID) (endOffset int64, leaderEpoch int32, err error) {
	defer func() {
		if parked := s.parked(id); parked.EndOffset > endOffset {
			endOffset, leaderEpoch = parked.EndOffset, parked.LeaderEpoch
		}
	}()
	at, err := s.lockSlot(id, false)
	if at == nil {
		return 0, -1, err
	}
	defer at.busy.Unlock()
	dir, found := s.foundDir(id)
	if !found {
		return 0, -1, nil
	}
	files, err := dir.FS.List(dir.Path)
	if err != nil {
		return 0, -1, diskio.IgnoreMissing(err)
	}
	for _, info := range slices.Backward(files) {
		baseOffset, suffix, ok := format.ParseOffsetFile(info.Name)
		if !ok || suffix != format.LogSuffix {
			continue
		}
		file, err := dir.FS.Open(dir.Join(info.Name))
		if err != nil {
			return 0, -1, err
		}
		batches := segment.NewScanner(ctx, file, dir.Join(info.Name), baseOffset, info.Size, make([]byte, min(info.Size, diskio.ChunkBytes)))
		err = batches.Salvage(func(batch protocol.Batch, _ int64) error {
			endOffset, leaderEpoch = batch.LastOffset()+1, batch.LeaderEpoch()
			return nil
		}, func(segment.Loss) {})
		_ = file.Close() // nothing was written
		if err != nil || endOffset > 0 {
			return endOffset, leaderEpoch, err
		}
	}
	return 0, -1, nil
}

// SavedHighWatermark returns the high watermark in the files of a log that does not open, or 0.
func (s *Store) SavedHighWatermark(id ID) int64 {
	dir, found := s.foundDir(id)
	if !found {
		return 0
	}
	listing, err := checkpoint.ReadListing(dir)
	if err != nil {
		return 0
	}
	return listing.Watermarks.HighWatermark
}

// foundDir returns the directory in which the start found a log.
func (s *Store) foundDir(id ID) (dir diskio.Dir, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.slots[id.TopicPartition]
	if at == nil || at.foundAs == "" || at.id != id && !at.unclaimed {
		return dir, false
	}
	return s.directory(at.logDir, at.foundAs), true
}
