package quorum

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/metadata"
)

const (
	// A start replays the entries since the last snapshot, so these keep them few.
	entriesPerSnapshot = 512
	bytesPerSnapshot   = 8 << 20
	// trailingEntries stay behind a snapshot for a member that was briefly away.
	trailingEntries   = 256
	retainedSnapshots = 2

	// baseBytes is the size of the base index that precedes an entry's records.
	baseBytes = 8
)

// machine is Raft's view of the loader. Only Raft's own goroutine calls it.
type machine struct {
	loader *loader.Loader
	fail   func(error)
	// failed keeps a snapshot from covering an entry that was not applied.
	failed error

	snapshotDue        chan struct{}
	snapshotIndex      uint64
	bytesSinceSnapshot int
}

func (m *machine) Apply(log *raft.Log) any {
	if m.failed != nil {
		return m.failed
	}
	err := m.apply(log)
	if err != nil && !errors.Is(err, loader.ErrOvertaken) {
		m.failed = err
		m.fail(err)
	}
	m.bytesSinceSnapshot += len(log.Data)
	if log.Index-m.snapshotIndex >= entriesPerSnapshot || m.bytesSinceSnapshot >= bytesPerSnapshot {
		m.snapshotIndex, m.bytesSinceSnapshot = log.Index, 0
		select {
		case m.snapshotDue <- struct{}{}:
		default:
		}
	}
	return err
}

func (m *machine) apply(log *raft.Log) error {
	if len(log.Data) < baseBytes {
		return fmt.Errorf("metadata entry %d is cut short", log.Index)
	}
	return m.loader.Apply(loader.Entry{Base: binary.BigEndian.Uint64(log.Data), Index: log.Index, Records: log.Data[baseBytes:]})
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return snapshot{m.loader.Image()}, m.failed }

func (m *machine) Restore(source io.ReadCloser) error {
	image, err := metadata.ReadSnapshot(source)
	if err != nil {
		return err
	}
	m.loader.Restore(image)
	m.snapshotIndex, m.bytesSinceSnapshot = image.Index(), 0
	return nil
}

type snapshot struct{ image *metadata.Image }

// Persist leaves it to Raft to close or cancel the sink.
func (s snapshot) Persist(sink raft.SnapshotSink) error { return s.image.WriteSnapshot(sink) }

func (snapshot) Release() {}

// takeSnapshots follows the log's growth, where Raft alone would look only every few minutes.
func (q *Quorum) takeSnapshots(ctx context.Context, due <-chan struct{}) {
	for {
		select {
		case <-due:
			if err := q.raft.Snapshot().Error(); err != nil && ctx.Err() == nil {
				q.options.Logger.Warn().Err(err).Msg("cannot snapshot the metadata; its log grows until a later attempt succeeds")
			}
		case <-ctx.Done():
			return
		}
	}
}
