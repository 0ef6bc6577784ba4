// Package boltlog reads the metadata log of format 1, which hashicorp/raft wrote:
// a bbolt file, raft.db, and a directory of snapshots. It changes nothing in them,
// and exists so that they can be converted.
//
// bbolt has checksums only on its first two pages. So this package checks what it
// can: those two, the size of the file, and that entries follow one another.
package boltlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// The names in the log's directory.
const (
	File         = "raft.db"
	SnapshotsDir = "snapshots"
)

// State is all that one member had stored. It has no commit index.
type State struct {
	Disk, LogID protocol.UUID
	Term        uint64
	// Vote is the id of the member that it voted for in Term, if any.
	Vote string
	// Snapshot is the latest, and is zero if there is none.
	Snapshot Snapshot
	// Entries are those after the snapshot, without a gap.
	Entries []Entry
}

// Entry is a command, a new membership, or else a barrier or a no-op.
type Entry struct {
	Index, Term uint64
	Command     []byte
	Members     []Member
}

// Member is a server in a configuration.
type Member struct {
	ID, Address string
	Voter       bool
}

// configuration is a membership as it is stored.
type configuration struct {
	Servers []struct {
		// Suffrage is 0 for a voter.
		Suffrage int
		// Address is the id, an @, and the host and port.
		ID, Address string
	}
}

func (c configuration) members() []Member {
	var members []Member
	for _, server := range c.Servers {
		_, address, _ := strings.Cut(server.Address, "@")
		members = append(members, Member{ID: server.ID, Address: address, Voter: server.Suffrage == 0})
	}
	return members
}

// Present reports whether a directory has any part of such a log, or may have.
func Present(dir string) bool {
	return slices.ContainsFunc([]string{File, SnapshotsDir}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// Read returns the state in a directory. An error names the file at fault.
func Read(dir string) (State, error) {
	state, err := readDatabase(filepath.Join(dir, File))
	if err != nil {
		return State{}, err
	}
	if state.Snapshot, err = readLatestSnapshot(dir); err != nil {
		return State{}, err
	}
	state.Entries = entriesAfter(state.Snapshot, state.Entries)
	index, term := state.Snapshot.Index, state.Snapshot.Term
	for _, entry := range state.Entries {
		if entry.Index != index+1 || entry.Term < term {
			return State{}, fmt.Errorf("%s is damaged, or a snapshot is missing: entry %d of term %d follows entry %d of term %d", File, entry.Index, entry.Term, index, term)
		}
		index, term = entry.Index, entry.Term
	}
	if index > 0 && (state.Disk.IsZero() || state.LogID.IsZero() || state.Term < term) {
		return State{}, fmt.Errorf("%s is damaged: it has lost its identity or its term", File)
	}
	return state, nil
}

// entriesAfter drops the entries that a snapshot covers. A member that was sent a
// snapshot kept its old entries, even those of a history that never committed.
// If they contradict the snapshot, they are dropped too, as Raft prescribes.
func entriesAfter(snapshot Snapshot, entries []Entry) []Entry {
	next := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Index > snapshot.Index })
	if next < 0 || entries[next].Term < snapshot.Term {
		return nil
	}
	if next > 0 && entries[next-1].Index == snapshot.Index && entries[next-1].Term != snapshot.Term {
		return nil
	}
	return entries[next:]
}
