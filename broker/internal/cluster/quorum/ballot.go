package quorum

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hashicorp/raft"
)

// position is where a log ends.
type position struct{ term, index uint64 }

func (p position) after(other position) bool {
	return cmp.Or(cmp.Compare(p.term, other.term), cmp.Compare(p.index, other.index)) > 0
}

// endOfLog is the position that Raft holds a candidate's against. Only its statistics give the term.
func endOfLog(r *raft.Raft) position {
	stats := r.Stats()
	number := func(key string) uint64 {
		n, _ := strconv.ParseUint(stats[key], 10, 64) // Raft has just printed it
		return n
	}
	log := position{number("last_log_term"), number("last_log_index")}
	if snapshot := (position{number("last_snapshot_term"), number("last_snapshot_index")}); snapshot.index > log.index {
		return snapshot
	}
	return log
}

// vouchForCandidate lets Raft vote for a candidate whose promotion this node has missed.
//
// The library refuses one that is no voter in this node's membership. If the leader
// dies just after a promotion, the promoted node may have the longest log, and then
// nobody could win until the leader returned. Safety does not rest on that check:
// each candidate needs a majority of the voters in its own log. It does keep a removed
// member from unseating the leader, so it stands for any log that is not ahead.
func (t *transport) vouchForCandidate(rpc raft.RPC) {
	switch request := rpc.Command.(type) {
	case *raft.RequestPreVoteRequest:
		t.vouch(&request.RPCHeader, position{request.LastLogTerm, request.LastLogIndex})
	case *raft.RequestVoteRequest:
		t.vouch(&request.RPCHeader, position{request.LastLogTerm, request.LastLogIndex})
	}
}

// vouch lends a candidate a known voter's id. The library reads the id for that
// check only, and records a vote by address.
func (t *transport) vouch(candidate *raft.RPCHeader, end position) {
	r := t.raft.Load()
	if r == nil {
		return
	}
	var voters []raft.ServerID
	for _, server := range r.GetConfiguration().Configuration().Servers {
		if server.Suffrage == raft.Voter {
			voters = append(voters, server.ID)
		}
	}
	if len(voters) > 0 && !slices.Contains(voters, raft.ServerID(candidate.ID)) && end.after(endOfLog(r)) {
		candidate.ID = []byte(voters[0])
		t.newcomerCampaigns.Add(1)
	}
}
