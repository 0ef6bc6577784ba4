package quorum

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/protocol"
)

// Member is a controller's place in Raft.
type Member struct {
	// ID is the node id and a random part that is made with the node's log. A
	// node that lost its disk has forgotten its votes and what it acknowledged,
	// so it must come back as another member.
	ID string
	// Address is where the node was listed when it joined. A node's own
	// settings come before it, so a controller can move.
	Address string
	Voter   bool
	// Directory is the directory id that the node was formatted with, if it was.
	// It can be given to a new disk again, so Raft must not go by it.
	Directory protocol.UUID `json:",omitzero"`
}

// DirectoryID returns the id by which Kafka's tools know the member's disk.
func (m Member) DirectoryID() protocol.UUID {
	_, text, _ := strings.Cut(m.ID, ":")
	disk, _ := protocol.ParseUUID(text) // zero for no member
	return cmp.Or(m.Directory, disk)
}

func memberID(nodeID int32, disk protocol.UUID) string { return fmt.Sprintf("%d:%s", nodeID, disk) }

// NodeID returns the member's node id, or -1 for no member.
func (m Member) NodeID() int32 {
	text, _, _ := strings.Cut(m.ID, ":")
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return -1
	}
	return int32(id)
}

// raftID is the library's number for the member. It is stored, so this function
// must never change. It avoids 0 and the highest numbers, which the library reserves.
func (m Member) raftID() uint64 {
	sum := sha256.Sum256([]byte(m.ID))
	return binary.BigEndian.Uint64(sum[:])>>1 + 1
}

// Members returns the membership as of the last entry that this node has applied, by node id.
func (q *Quorum) Members() []Member { return slices.Clone(*q.members.Load()) }

// Voters returns the members that vote.
func (q *Quorum) Voters() []Member { return q.members.Load().voters() }

// MembersOf returns the members that have a node id. There are two while the
// vote of a lost disk has yet to be removed, and the new disk is an observer.
func (q *Quorum) MembersOf(nodeID int32) []Member {
	return slices.DeleteFunc(q.Members(), func(member Member) bool { return member.NodeID() != nodeID })
}

// Add has the leader replicate to a member, which votes or not as it says. One
// that has a vote keeps it.
func (q *Quorum) Add(member Member) error {
	return q.change(func(members membership) membership {
		member.Voter = member.Voter || members.voters().has(member.raftID())
		return members.with(member)
	})
}

// Demote has the leader take a member's vote and go on replicating to it.
func (q *Quorum) Demote(member Member) error {
	member.Voter = false
	return q.change(func(members membership) membership {
		if !members.has(member.raftID()) {
			return members
		}
		return members.with(member)
	})
}

// Remove has the leader drop a member. The change needs a majority of the voters
// that there were before it, so one of two cannot be removed once it has stopped.
func (q *Quorum) Remove(member Member) error {
	return q.change(func(members membership) membership { return members.without(member) })
}

// change returns once this node has applied a new membership.
func (q *Quorum) change(edit func(membership) membership) error {
	select {
	case q.changing <- struct{}{}:
		defer func() { <-q.changing }()
	case <-q.ctx.Done():
		return context.Cause(q.ctx)
	}
	// The library drops a change while an earlier entry might be another.
	if err := q.CatchUp(); err != nil {
		return err
	}
	return q.await(func(n *node, result chan<- error) {
		n.propose(raftpb.EntryConfChange, result, func() error {
			after := edit(n.members)
			if len(after.voters()) == 0 {
				return errors.New("the last voter cannot be removed")
			}
			change, err := newChange(n.members, changeContext{Members: after})
			if err != nil {
				return err
			}
			return n.raft.ProposeConfChange(change)
		})
	})
}
