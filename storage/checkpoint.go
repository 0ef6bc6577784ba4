package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
)

// checkpoint vouches for a log up to an offset: the segments that it lists are on
// disk as described, and so are the epochs and a snapshot of the producers.
//
// A segment that it leaves out is read when the log opens. So whatever is about
// to change a synced segment first saves a checkpoint without it.
type checkpoint struct {
	checkpointHead
	segments []savedSegment
	decided  []decision
}

type checkpointHead struct {
	TopicID protocol.UUID
	watermarks
	DirtyOffset int64
}

type savedSegment struct {
	summary
	Indexes [indexKinds]extent
}

// The file is a version and a CRC, the head, the lengths of the two lists as
// int32, and the lists; all big-endian, with fields in the order declared.
const checkpointVersion = 0

func (c checkpoint) encode() []byte {
	var body []byte
	for _, part := range []any{c.checkpointHead, [2]int32{int32(len(c.segments)), int32(len(c.decided))}, c.segments, c.decided} {
		body, _ = binary.Append(body, binary.BigEndian, part) // fails only for types of no fixed size
	}
	return addChecksum(checkpointVersion, body)
}

func decodeCheckpoint(data []byte) (c checkpoint, err error) {
	body, err := stripChecksum(checkpointVersion, data)
	if err != nil {
		return c, err
	}
	var counts [2]uint32
	reader := bytes.NewReader(body)
	read := func(part any) error { return binary.Read(reader, binary.BigEndian, part) }
	if err := errors.Join(read(&c.checkpointHead), read(&counts)); err != nil {
		return c, err
	}
	if int64(counts[0])*int64(binary.Size(savedSegment{}))+int64(counts[1])*int64(binary.Size(decision{})) != int64(reader.Len()) {
		return c, errors.New("the number of entries does not match the size")
	}
	c.segments, c.decided = make([]savedSegment, counts[0]), make([]decision, counts[1])
	return c, errors.Join(read(c.segments), read(c.decided))
}

func (c checkpoint) last() (savedSegment, bool) {
	if len(c.segments) == 0 {
		return savedSegment{}, false
	}
	return c.segments[len(c.segments)-1], true
}

// without leaves out the segments that begin from from up to to.
func (c checkpoint) without(from, to int64) checkpoint {
	c.segments = slices.DeleteFunc(slices.Clone(c.segments), func(s savedSegment) bool { return from <= s.BaseOffset && s.BaseOffset < to })
	return c
}

func (s *segment) saved() savedSegment {
	saved := savedSegment{summary: s.summary}
	for kind := range s.indexes {
		saved.Indexes[kind] = s.indexes[kind].extent
	}
	return saved
}

// save durably replaces the checkpoint file. It needs diskMu.
func (l *Log) save(next checkpoint) error {
	if err := l.dir.replace(checkpointFile, next.encode()); err != nil {
		return err
	}
	l.saved, l.savedAt = next, time.Now()
	return l.dir.sync()
}

func (l *Log) saveEpochs(history []byte) error {
	if bytes.Equal(history, l.savedEpochs) {
		return nil
	}
	if err := l.dir.replace(epochsFile, history); err != nil {
		return err
	}
	if err := l.dir.sync(); err != nil {
		return err
	}
	l.savedEpochs = history
	return nil
}

// draft is a checkpoint that waits for what it describes to be synced.
type draft struct {
	checkpoint
	history []byte
	// changed holds copies of the segments to sync, by their number in the list.
	changed map[int]*segment
}

// checkpoint syncs the whole log and records that it has, while appends go on.
// It needs diskMu.
func (l *Log) checkpoint() error {
	l.mu.Lock()
	if !l.onDisk {
		l.mu.Unlock()
		return nil
	}
	next, err := l.draftCheckpoint()
	anchored, previous := l.anchored, l.saved.EndOffset
	l.mu.Unlock()
	if err != nil {
		return err
	}
	err = l.commit(&next, anchored)

	l.mu.Lock()
	for i, synced := range next.changed {
		l.segments[i].ModifiedNs = synced.ModifiedNs
		l.segments[i].changed = l.segments[i].changed || err != nil
	}
	if err != nil {
		l.mu.Unlock()
		return err
	}
	l.syncedOffset, l.anchored = max(l.syncedOffset, next.EndOffset), true
	// Snapshots stay at the start of each segment, for truncation to go back to.
	superseded := previous != next.EndOffset && l.segments[l.segmentAt(previous)].BaseOffset != previous
	marks := l.watermarks()
	l.mu.Unlock()
	if superseded {
		err = l.dir.remove(offsetFile(previous, snapshotSuffix))
	}
	return errors.Join(err, l.noteWatermarks(marks))
}

func (l *Log) draftCheckpoint() (draft, error) {
	for _, s := range l.segments {
		if err := s.flushIndexes(0); err != nil {
			return draft{}, err
		}
	}
	if err := l.snapshot(); err != nil {
		return draft{}, err
	}
	next := draft{history: l.epochs.encode(), changed: map[int]*segment{}}
	next.checkpointHead = checkpointHead{TopicID: l.id.TopicID, watermarks: l.watermarks(), DirtyOffset: l.dirtyOffset}
	next.EndOffset, next.decided = l.end(), slices.Clone(l.transactions.decided)
	for i, s := range l.segments {
		next.segments = append(next.segments, s.saved())
		if s.changed {
			next.changed[i] = new(*s)
			s.changed = false
		}
	}
	return next, nil
}

func (l *Log) commit(next *draft, anchored bool) error {
	for i := range next.segments {
		if s := next.changed[i]; s != nil {
			if err := errors.Join(s.sync(), l.dir.syncFile(offsetFile(s.BaseOffset, snapshotSuffix))); err != nil {
				return err
			}
			next.segments[i].ModifiedNs = s.ModifiedNs
		}
	}
	if err := l.saveEpochs(next.history); err != nil {
		return err
	}
	if next.checkpointHead == l.saved.checkpointHead && slices.Equal(next.segments, l.saved.segments) {
		return nil
	}
	// The names of the files must be durable before the checkpoint that lists them.
	syncNames := l.dir.sync
	if !anchored {
		syncNames = l.anchor
	}
	if err := errors.Join(l.dir.syncFile(offsetFile(next.EndOffset, snapshotSuffix)), syncNames()); err != nil {
		return err
	}
	return l.save(next.checkpoint)
}
