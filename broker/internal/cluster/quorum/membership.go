package quorum

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// membership is all members, by node id. It is never changed in place.
type membership []Member

func (m membership) has(raftID uint64) bool {
	return slices.ContainsFunc(m, func(member Member) bool { return member.raftID() == raftID })
}

func (m membership) voters() membership {
	return slices.DeleteFunc(slices.Clone(m), func(member Member) bool { return !member.Voter })
}

func (m membership) without(gone Member) membership {
	return slices.DeleteFunc(slices.Clone(m), func(member Member) bool { return member.ID == gone.ID })
}

func (m membership) with(member Member) membership {
	members := append(m.without(member), member)
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.NodeID(), b.NodeID()), cmp.Compare(a.ID, b.ID)) })
	return members
}

func (m membership) confState() *raftpb.ConfState {
	state := new(raftpb.ConfState)
	for _, member := range m {
		if member.Voter {
			state.Voters = append(state.Voters, member.raftID())
		} else {
			state.Learners = append(state.Learners, member.raftID())
		}
	}
	return state
}

// changeContext is the JSON that a conf change carries, since the library knows members only by number.
type changeContext struct {
	// Members is the membership after the change.
	Members membership
	// Converted marks an entry of format 1, which took effect when it was appended.
	Converted bool `json:",omitempty"`
}

// newChange returns the conf change between two memberships, which differ in at most one member.
func newChange(before membership, after changeContext) (*raftpb.ConfChange, error) {
	context, err := json.Marshal(after)
	if err != nil {
		return nil, err
	}
	// The library ignores a change without a node id.
	change := &raftpb.ConfChange{Type: raftpb.ConfChangeUpdateNode.Enum(), Context: context}
	differences := 0
	differ := func(member Member, how raftpb.ConfChangeType) {
		change.Type, change.NodeId = &how, new(member.raftID())
		differences++
	}
	for _, member := range before {
		if !after.Members.has(member.raftID()) {
			differ(member, raftpb.ConfChangeRemoveNode)
		}
	}
	for _, member := range after.Members {
		switch {
		case slices.Contains(before, member):
		case member.Voter:
			differ(member, raftpb.ConfChangeAddNode)
		default:
			differ(member, raftpb.ConfChangeAddLearnerNode)
		}
	}
	if differences > 1 {
		return nil, errors.New("a change of membership concerns more than one member")
	}
	return change, nil
}

func changeEntry(index, term uint64, before membership, after changeContext) (*raftpb.Entry, error) {
	change, err := newChange(before, after)
	if err != nil {
		return nil, err
	}
	data, err := proto.Marshal(change)
	return &raftpb.Entry{Index: &index, Term: &term, Type: raftpb.EntryConfChange.Enum(), Data: data}, err
}

func decodeChange(entry *raftpb.Entry) (*raftpb.ConfChange, changeContext, error) {
	var context changeContext
	change := new(raftpb.ConfChange)
	err := proto.Unmarshal(entry.GetData(), change)
	if err == nil {
		err = json.Unmarshal(change.GetContext(), &context)
	}
	if err != nil {
		return nil, context, fmt.Errorf("reading the change of membership in entry %d: %w", entry.GetIndex(), err)
	}
	return change, context, nil
}
