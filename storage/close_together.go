package storage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/format"
)

// sharedSave is one log's part in saveTogether.
type sharedSave struct {
	*closingLog
	// These are nil unless their file has been staged.
	history    []byte
	checkpoint *checkpoint.Checkpoint
	err        error
}

// saveTogether makes many logs durable with three syncs of their volume, where each
// by itself would take up to nine. A log with which anything goes wrong is left unsaved,
// and its own syncs then find out whether it has lost anything.
func (s *Store) saveTogether(volume vfs.Volume, logs []*closingLog) {
	var saves []*sharedSave
	for _, c := range logs {
		if volume.Holds(c.dir.Path) {
			saves = append(saves, &sharedSave{closingLog: c})
		}
	}
	each := func(step func(*sharedSave) error) {
		inParallel(len(saves), func(i int) { saves[i].run(step) })
		saves = slices.DeleteFunc(saves, func(save *sharedSave) bool { return save.err != nil })
	}
	// Each step counts on the one before it being durable.
	for _, step := range []func(*sharedSave) error{(*sharedSave).stage, (*sharedSave).installEpochs, (*sharedSave).installCheckpoint} {
		each(step)
		if err := volume.Sync(); err != nil {
			s.logger.Warn().Err(err).Msg("cannot sync the volume as a whole; syncing each log by itself")
			return
		}
	}
	each((*sharedSave).conclude)
}

func (s *sharedSave) run(step func(*sharedSave) error) {
	s.diskMu.Lock()
	defer s.diskMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err = s.dir.Failed(); s.err == nil {
		s.err = step(s)
	}
}

// stage writes the new files under temporary names. A log that has little past its
// checkpoint gets no new one, since reading that costs less than writing three files.
func (s *sharedSave) stage() error {
	if history := s.state.Epochs.Encode(); !bytes.Equal(history, s.saved.Epochs) {
		// On a full disk the log's batches still tell of every epoch that has any.
		if err := s.unlessFull(func() error { return s.dir.Stage(format.EpochsFile, history) }); err == nil {
			s.history = history
		} else if !vfs.IsFull(err) {
			return err
		}
	}
	if s.checkpoints.isRecent() {
		return nil
	}
	return s.unlessFull(s.stageCheckpoint)
}

func (s *sharedSave) stageCheckpoint() error {
	if err := s.active().Seal(); err != nil {
		return err
	}
	next, err := s.checkpoints.draftCheckpoint()
	for i, segment := range next.changed {
		s.segments.All[i].Changed = true // in case the log has to save itself after all
		err = errors.Join(err, segment.NoteModified())
		next.Segments[i].ModifiedNs = segment.ModifiedNs
	}
	if err != nil {
		return err
	}
	s.checkpoint = &next.Checkpoint
	return s.dir.Stage(format.CheckpointFile, next.Encode())
}

func (s *sharedSave) installEpochs() error {
	if s.history == nil {
		return nil
	}
	return s.dir.Install(format.EpochsFile)
}

func (s *sharedSave) installCheckpoint() error {
	if s.checkpoint != nil {
		if err := s.dir.Install(format.CheckpointFile); err != nil {
			return err
		}
	}
	s.syncs.syncedOffset, s.saved.Tail = s.end(), checkpoint.TailOf(s.id.TopicID, s.active())
	return s.saved.NoteWatermarks(s.syncs.watermarks())
}

func (s *sharedSave) conclude() error {
	s.unsaved = false
	if previous := s.saved.Checkpoint.EndOffset; s.checkpoint != nil && s.checkpoints.supersedes(previous, s.end()) {
		_ = s.dir.Remove(format.OffsetFile(previous, format.SnapshotSuffix)) // failing that, the next start removes it
	}
	return nil
}
