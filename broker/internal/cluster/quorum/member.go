package quorum

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"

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

func (m Member) raftID() raft.ServerID { return raft.ServerID(m.ID) }

// raftAddress includes the id, since Raft tells candidates apart by address and
// a replaced member shares its host and port with its successor.
func (m Member) raftAddress() raft.ServerAddress { return raft.ServerAddress(m.ID + "@" + m.Address) }

func memberAt(address raft.ServerAddress) Member {
	id, hostPort, _ := strings.Cut(string(address), "@")
	return Member{ID: id, Address: hostPort}
}

// Members returns the latest membership that this node knows, by node id.
func (q *Quorum) Members() []Member {
	var members []Member
	for _, server := range q.raft.GetConfiguration().Configuration().Servers {
		member := memberAt(server.Address)
		member.Voter = server.Suffrage == raft.Voter
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int { return int(a.NodeID() - b.NodeID()) })
	return members
}

// Voters returns the members that vote.
func (q *Quorum) Voters() []Member {
	return slices.DeleteFunc(q.Members(), func(m Member) bool { return !m.Voter })
}

// Member returns the member that a node is, if it is one.
func (q *Quorum) Member(nodeID int32) (Member, bool) {
	for _, member := range q.Members() {
		if member.NodeID() == nodeID {
			return member, true
		}
	}
	return Member{}, false
}

// Add has the leader replicate to a member, which votes or not as it says.
func (q *Quorum) Add(member Member) error {
	if !member.Voter {
		return q.raft.AddNonvoter(member.raftID(), member.raftAddress(), 0, 0).Error()
	}
	promotion := q.raft.AddVoter(member.raftID(), member.raftAddress(), 0, 0)
	// Raft sends the entry before it counts the new voter, and drops an acknowledgement
	// that comes in between. It asks for no other until there is a further entry.
	q.raft.Barrier(0)
	return promotion.Error()
}

// Remove has the leader drop a member.
func (q *Quorum) Remove(member Member) error {
	return q.raft.RemoveServer(member.raftID(), 0, 0).Error()
}
