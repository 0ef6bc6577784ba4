package quorum

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/metadata"
)

const (
	// A start replays the entries since the last snapshot, so these keep them few.
	entriesPerSnapshot = 512
	bytesPerSnapshot   = 8 << 20
	// trailingEntries stay behind a snapshot for a member that was briefly away.
	trailingEntries = 256

	// baseBytes is the size of the base index that precedes a command's records.
	baseBytes = 8
)

// machine is Raft's state machine: the loader and the membership.
type machine struct {
	loader               *loader.Loader
	members              membership
	applied, appliedTerm uint64

	snapshotIndex      uint64
	bytesSinceSnapshot int
}

// apply returns the outcome for the entry's proposer, or else an error that the node cannot survive.
func (m *machine) apply(entry *raftpb.Entry, library *raft.RawNode) (outcome, err error) {
	if entry.GetType() == raftpb.EntryConfChange {
		change, context, err := decodeChange(entry)
		if err != nil {
			return nil, err
		}
		library.ApplyConfChange(change)
		m.members = context.Members
	} else if len(entry.GetData()) > 0 {
		if outcome = applyCommand(m.loader, entry.GetIndex(), entry.GetData()); outcome != nil && !errors.Is(outcome, loader.ErrOvertaken) {
			return nil, outcome
		}
	}
	m.applied, m.appliedTerm = entry.GetIndex(), entry.GetTerm()
	m.bytesSinceSnapshot += len(entry.GetData())
	return outcome, nil
}

func applyCommand(to *loader.Loader, index uint64, command []byte) error {
	if len(command) < baseBytes {
		return fmt.Errorf("metadata entry %d is cut short", index)
	}
	return to.Apply(loader.Entry{Base: binary.BigEndian.Uint64(command), Index: index, Records: command[baseBytes:]})
}

// snapshot is the machine after an entry. Nothing in it changes.
type snapshot struct {
	index, term uint64
	members     membership
	image       *metadata.Image
}

// encode makes Raft's form, whose data is the membership as a line of JSON and then the image.
func (s snapshot) encode() (*raftpb.Snapshot, error) {
	var data bytes.Buffer
	if err := errors.Join(json.NewEncoder(&data).Encode(s.members), s.image.WriteSnapshot(&data)); err != nil {
		return nil, err
	}
	return &raftpb.Snapshot{
		Metadata: &raftpb.SnapshotMetadata{Index: &s.index, Term: &s.term, ConfState: s.members.confState()},
		Data:     data.Bytes(),
	}, nil
}

func (m *machine) restore(from *raftpb.Snapshot) error {
	var members membership
	line, rest, _ := bytes.Cut(from.GetData(), []byte("\n"))
	image, err := metadata.ReadSnapshot(bytes.NewReader(rest))
	if err = errors.Join(err, json.Unmarshal(line, &members)); err != nil {
		return fmt.Errorf("reading a metadata snapshot: %w", err)
	}
	m.loader.Restore(image)
	index := from.GetMetadata().GetIndex()
	*m = machine{loader: m.loader, members: members, applied: index, appliedTerm: from.GetMetadata().GetTerm(), snapshotIndex: index}
	return nil
}

func (m *machine) current() snapshot {
	return snapshot{m.applied, m.appliedTerm, m.members, m.loader.Image()}
}

func (m *machine) snapshotDue() bool {
	if m.loader.Image().Index() > m.applied {
		return false // the node has followed the active controller while its disk was stuck
	}
	return m.applied-m.snapshotIndex >= entriesPerSnapshot || m.bytesSinceSnapshot >= bytesPerSnapshot
}

func (m *machine) beginSnapshot() snapshot {
	m.snapshotIndex, m.bytesSinceSnapshot = m.applied, 0
	return m.current()
}

// currentSnapshots is the log, but makes a new snapshot when a follower needs one.
// The stored one may be from before the follower was added, and it would refuse that.
type currentSnapshots struct {
	raft.Storage
	machine *machine
}

func (s currentSnapshots) Snapshot() (*raftpb.Snapshot, error) { return s.machine.current().encode() }
