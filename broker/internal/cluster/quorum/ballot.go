package quorum

import (
	"slices"

	"github.com/hashicorp/raft"
)

// vouchForCandidate has Raft judge a request for a vote by its term and log alone.
//
// The library refuses a candidate that is no voter in this node's membership, which
// may be out of date. If the leader dies just after a promotion that this node has
// missed, the promoted node has the longer log, and neither would vote for the other
// until the leader returned. Safety does not rest on that check: each candidate
// needs a majority of the voters in its own log.
func (t *transport) vouchForCandidate(rpc raft.RPC) {
	switch request := rpc.Command.(type) {
	case *raft.RequestPreVoteRequest:
		t.vouch(&request.RPCHeader, request.LastLogIndex)
	case *raft.RequestVoteRequest:
		t.vouch(&request.RPCHeader, request.LastLogIndex)
	}
}

// vouch lends a candidate a known voter's id. The library reads the id for that
// check only, and records a vote by address.
func (t *transport) vouch(candidate *raft.RPCHeader, lastIndex uint64) {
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
	if len(voters) == 0 || slices.Contains(voters, raft.ServerID(candidate.ID)) {
		return
	}
	candidate.ID = []byte(voters[0])
	if lastIndex > r.LastIndex() {
		t.newcomerCampaigns.Add(1)
	}
}
