package metadata

import (
	"maps"

	"github.com/klamm/klamm/protocol"
)

// VoterStatus is what an operator last asked for a controller.
type VoterStatus int8

// The statuses, whose numbers are stored.
const (
	// VoterAdded keeps its vote whether or not controller.quorum.voters lists it.
	VoterAdded VoterStatus = 1
	// VoterRemoved is an observer, and does not take a vote again by itself.
	VoterRemoved VoterStatus = 2
	// VoterUnregistered is VoterRemoved, and leaves Raft altogether while it is stopped.
	VoterUnregistered VoterStatus = 3
)

// VoterRecord replaces the status of the controller that has a node id. Who votes
// is Raft's own state. This record keeps the automatic changes of that state from
// undoing those that an operator made.
type VoterRecord struct {
	NodeID      int32
	DirectoryID protocol.UUID
	Status      VoterStatus
}

// Voter returns the latest record for a node id, which is zero if there has been none.
func (m *Image) Voter(nodeID int32) VoterRecord { return m.voters[nodeID] }

// Removed reports whether an operator has taken the controller's vote away.
func (r VoterRecord) Removed() bool { return r.Status == VoterRemoved || r.Status == VoterUnregistered }

func (r *VoterRecord) fields(c *codec) {
	integer(c, &r.NodeID)
	c.uuid(&r.DirectoryID)
	integer(c, &r.Status)
}

func (r *VoterRecord) apply(e *edit) error {
	voters := map[int32]VoterRecord{}
	maps.Copy(voters, e.New.voters)
	voters[r.NodeID] = *r
	e.New.voters = voters
	return nil
}
