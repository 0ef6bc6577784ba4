package quorum

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/boltlog"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// A new quorum begins past any index and term that the lost one can have reached. So no broker
// epoch, which is an index, is given twice, and no old log can pass for a later one.
const (
	skippedIndexes = 1 << 32
	skippedTerms   = 1 << 16
)

// Survivor is the log of a stopped controller whose quorum has lost its majority.
type Survivor struct {
	Self   Member
	Voters []Member
	// Term and Index are those of the last entry.
	Term, Index uint64
	// Image includes the entries that are not known to have committed, since they may have.
	Image *metadata.Image

	log *raftlog.Log
}

// OpenSurvivor reads the log in a directory that the caller has locked.
func OpenSurvivor(disk vfs.FS, dir string) (*Survivor, error) {
	if boltlog.Present(dir) {
		return nil, errors.New("the metadata log is of an older format; start the node once with this release, which converts it, and stop it again")
	}
	log, err := raftlog.Open(disk, dir)
	if err != nil {
		return nil, err
	}
	s := &Survivor{log: log}
	if err := s.replay(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return s, nil
}

func (s *Survivor) replay() error {
	storage, m := s.log.Storage(), machine{loader: loader.New()}
	stored, err := storage.Snapshot()
	if err == nil && !raft.IsEmptySnap(stored) {
		err = m.restore(stored)
	}
	var entries []*raftpb.Entry
	s.Index, _ = storage.LastIndex() // never fails
	if err == nil && m.applied < s.Index {
		entries, err = storage.Entries(m.applied+1, s.Index+1, math.MaxUint64)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.GetType() == raftpb.EntryConfChange {
			var change changeContext
			_, change, err = decodeChange(entry)
			m.members = change.Members
		} else {
			_, err = m.apply(entry, nil)
		}
		if err != nil {
			return err
		}
	}
	s.Term, _ = storage.Term(s.Index) // fails only outside the log
	s.Image, s.Voters = m.loader.Image(), m.members.voters()
	at := slices.IndexFunc(m.members, func(member Member) bool { return strings.HasSuffix(member.ID, ":"+s.log.Identity().Disk.String()) })
	if at < 0 || s.Image.ClusterID() == "" {
		return errors.New("it holds no metadata of a cluster; use the metadata directory of a controller that has run in one")
	}
	s.Self = m.members[at]
	return nil
}

// Refound replaces the log, in one step, with that of a new quorum whose only voter is this
// node, and whose metadata is the image with some records applied.
//
// To the library that is a node bootstrapped from a snapshot, as it recommends. It forbids
// using an id twice, so the node becomes a new member, which turns the old ones' messages away.
func (s *Survivor) Refound(records []metadata.Record) error {
	state, _, _ := s.log.Storage().InitialState() // never fails
	index, term := s.Index+skippedIndexes, state.GetTerm()+skippedTerms
	// The timeline stops any node that has metadata which this log lacks.
	records = append(loader.BeginTimeline(s.Image), records...)
	change, err := s.Image.Apply(index, records)
	if err != nil {
		return err
	}
	identity := raftlog.Identity{Disk: protocol.NewUUID(), LogID: s.log.Identity().LogID}
	self := Member{ID: memberID(s.Self.NodeID(), identity.Disk), Address: s.Self.Address, Voter: true, Directory: s.Self.Directory}
	first, err := snapshot{index, term, membership{self}, change.New}.encode()
	if err != nil {
		return err
	}
	if _, err := s.log.Append(raftlog.Update{Identity: &identity, Snapshot: first, HardState: &raftpb.HardState{Term: &term, Commit: &index}}); err != nil {
		return err
	}
	if err := s.log.Sync(); err != nil {
		return fmt.Errorf("writing the new metadata log: %w", err)
	}
	return nil
}

// KeepCopy durably writes the log, as it is, to a new directory.
func (s *Survivor) KeepCopy(dir string) error { return s.log.CopyTo(dir) }

// Close closes the log.
func (s *Survivor) Close() error { return s.log.Close() }
