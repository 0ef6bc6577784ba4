package quorum

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/klamm/klamm/broker/internal/cluster/boltlog"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// Each node converts its own log of format 1, which hashicorp/raft wrote, without
// a word to the others. Every entry keeps its index and term, and the node its term
// and vote. So to Raft the conversion is a restart, and logs that were unequal when
// the cluster was killed are reconciled as after any other crash. An entry depends
// only on the old entry and the membership before it, so all nodes make the same of
// it, wherever their snapshots are.
//
// The libraries differ in one thing that matters. In the old one a membership takes
// effect when it is appended, and in the new one when it is applied, which needs a
// commit index. The old one stored none, so a node works out what must have committed:
//
//   - its snapshot;
//   - the entry that any command names as its base, since a leader had applied it;
//   - every membership but the last, since a leader appended none before the
//     previous one had committed;
//   - the last too, if it is the first or there was one voter before it. That voter
//     stored the entry before sending it, and no election can do without its vote.
//
// That can leave a last membership B in doubt, and the node on the one before, A.
// The new library needs a majority of A to elect it. That is not enough: B may have
// committed, and after it a membership C that this node never saw, and the old library
// committed entries with a majority of C, which need not meet a majority of A. So such
// a node counts its votes only once they are also a majority of B (admitVotes). Then it
// has won by the old rule, and has all that the old library committed. It has also won
// by the new rule, and so is as safe from here on as any leader whose log ends in an
// uncommitted change. If B never committed, another leader overwrites it like any entry.

var errTwoLogs = errors.New("raft.db and raft.wal hold different logs, as when a copy from before the upgrade is restored over a converted directory; " +
	"keep the one that the node last ran on, and move away either raft.wal and raft.checkpoint, or raft.db and snapshots")

// convertFormat1 fills a log that has never been written from the old files, if
// there are any, and then removes them. The new file appears whole or not at all,
// so after a kill the next start either converts again or only removes.
func convertFormat1(disk vfs.FS, dir string, log *raftlog.Log, logger zerolog.Logger) error {
	if !boltlog.Present(dir) {
		return nil
	}
	written := log.Identity() != raftlog.Identity{}
	if _, err := disk.Stat(filepath.Join(dir, boltlog.File)); !written || !errors.Is(err, fs.ErrNotExist) {
		old, err := boltlog.Read(dir)
		if err != nil {
			return err
		}
		update, err := convert(old)
		switch {
		case err != nil:
			return err
		case written && !holdsOnly(log.Storage(), update):
			return errTwoLogs
		case !written:
			if _, err := log.Append(update); err != nil {
				return err
			}
			if err := log.Sync(); err != nil {
				return fmt.Errorf("converting %s: %w", boltlog.File, err)
			}
			logger.Info().Msg("converted the metadata log to format 2")
		}
	}
	// The snapshots go last. Without raft.db they are refused, where raft.db alone could pass for a whole log.
	for _, name := range []string{boltlog.File, boltlog.SnapshotsDir} {
		if err := disk.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
		if err := disk.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// holdsOnly reports whether a log is as a conversion left it, so that neither it nor the old one has been used since.
func holdsOnly(log raft.Storage, converted raftlog.Update) bool {
	// None of these fails on a log in memory, within its bounds.
	state, _, _ := log.InitialState()
	first, _ := log.FirstIndex()
	last, _ := log.LastIndex()
	var entries []*raftpb.Entry
	if first <= last {
		entries, _ = log.Entries(first, last+1, math.MaxUint64)
	}
	return proto.Equal(state, converted.HardState) && first == converted.Snapshot.GetMetadata().GetIndex()+1 &&
		slices.EqualFunc(entries, converted.Entries, func(a, b *raftpb.Entry) bool { return proto.Equal(a, b) })
}

// convert also applies every command to an image of its own. The old entries have
// no checksums, and damage must be found while the old files are still there.
func convert(old boltlog.State) (update raftlog.Update, err error) {
	trial, members, committed := loader.New(), convertMembers(old.Snapshot.Members), old.Snapshot.Index
	if old.Snapshot.Index > 0 {
		image, err := metadata.ReadSnapshot(bytes.NewReader(old.Snapshot.Image))
		if err != nil {
			return update, fmt.Errorf("%s is damaged: %w", old.Snapshot.Name, err)
		}
		trial.Restore(image)
		if update.Snapshot, err = (snapshot{old.Snapshot.Index, old.Snapshot.Term, members, image}).encode(); err != nil {
			return update, err
		}
	}

	var lastChange uint64
	for _, from := range old.Entries {
		entry := &raftpb.Entry{Index: &from.Index, Term: &from.Term, Data: from.Command}
		switch {
		case from.Members != nil:
			committed, lastChange = max(committed, lastChange), from.Index
			if len(members.voters()) <= 1 {
				committed = from.Index
			}
			after := convertMembers(from.Members)
			entry, err = changeEntry(from.Index, from.Term, members, changeContext{Members: after, Converted: true})
			members = after
		case from.Command != nil:
			if err = applyCommand(trial, from.Index, from.Command); err == nil {
				committed = max(committed, binary.BigEndian.Uint64(from.Command))
			} else if errors.Is(err, loader.ErrOvertaken) && binary.BigEndian.Uint64(from.Command) < trial.Image().Index() {
				err = nil
			}
		}
		if err != nil {
			return update, fmt.Errorf("%s is damaged at entry %d: %w", boltlog.File, from.Index, err)
		}
		update.Entries = append(update.Entries, entry)
	}

	// A node that never joined has no identity. It gets one, which marks the new log as written.
	update.Identity = &raftlog.Identity{Disk: cmp.Or(old.Disk, protocol.NewUUID()), LogID: old.LogID}
	update.HardState = &raftpb.HardState{Term: &old.Term, Commit: &committed}
	if old.Vote != "" {
		update.HardState.Vote = new(Member{ID: old.Vote}.raftID())
	}
	return update, nil
}

func convertMembers(old []boltlog.Member) (members membership) {
	for _, member := range old {
		members = members.with(Member{ID: member.ID, Address: member.Address, Voter: member.Voter})
	}
	return members
}

// heldVotes are those that have been granted in one campaign, by voter.
type heldVotes struct {
	kind     raftpb.MessageType
	term     uint64
	messages map[uint64]*raftpb.Message
}

// admitVotes returns what the library may see now that a message has come. While a
// converted membership is in doubt, it delays votes until a majority of that one's
// voters have granted theirs. To the library that is a slow network.
func (n *node) admitVotes(message *raftpb.Message) []*raftpb.Message {
	var voters membership
	if kind := message.GetType(); (kind == raftpb.MsgVoteResp || kind == raftpb.MsgPreVoteResp) && !message.GetReject() {
		voters = n.votersInDoubt()
	}
	if voters == nil {
		return []*raftpb.Message{message}
	}
	if n.votes.kind != message.GetType() || n.votes.term != message.GetTerm() {
		n.votes = heldVotes{message.GetType(), message.GetTerm(), map[uint64]*raftpb.Message{}}
	}
	n.votes.messages[message.GetFrom()] = message
	granted := 0
	for _, voter := range voters {
		if voter.ID == n.q.self.ID || n.votes.messages[voter.raftID()] != nil {
			granted++
		}
	}
	if granted <= len(voters)/2 {
		return nil
	}
	var admitted []*raftpb.Message
	for _, vote := range n.votes.messages {
		admitted = append(admitted, vote)
	}
	return admitted
}

// votersInDoubt returns the voters of the last converted membership that has yet to be applied, if there is one.
func (n *node) votersInDoubt() (voters membership) {
	storage := n.q.log.Storage()
	last, _ := storage.LastIndex() // never fails
	if last <= n.applied {
		return nil
	}
	entries, _ := storage.Entries(n.applied+1, last+1, math.MaxUint64) // fails if a snapshot has replaced them
	for _, entry := range entries {
		if entry.GetType() != raftpb.EntryConfChange {
			continue
		}
		if _, context, err := decodeChange(entry); err == nil && context.Converted {
			voters = context.Members.voters()
		}
	}
	return voters
}
