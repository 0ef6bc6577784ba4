package quorum

import (
	"errors"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

const (
	// ticksPerTimeout is also the number of heartbeats in an election timeout.
	ticksPerTimeout = 10

	// These bound what is on its way to one follower. A larger entry travels alone.
	maxMessageBytes     = 1 << 20
	maxInflightBytes    = 16 << 20
	maxInflightMessages = 64
)

var errLostEntries = errors.New("the metadata log lacks entries that this controller has acknowledged, as an old copy of its directory would; " +
	"start the node with an empty directory, as after a lost disk")

// node is the state that belongs to Raft's goroutine.
type node struct {
	q    *Quorum
	raft *raft.RawNode
	machine
	requests
	transport
	votes heldVotes
	// termStart is the index of the entry with which this node last began to lead.
	termStart uint64
	// loadedCommit is the commit index that the log had when it was loaded.
	loadedCommit uint64
	// err stops the node once the event that set it has returned.
	err error
}

func newNode(q *Quorum) *node {
	return &node{q: q, machine: machine{loader: q.options.Loader}, transport: newTransport()}
}

// load starts the library on what the log holds.
func (n *node) load() {
	storage := n.q.log.Storage()
	snapshot, err := storage.Snapshot()
	if err == nil && !raft.IsEmptySnap(snapshot) {
		err = n.restore(snapshot)
	}
	if n.err = err; err != nil {
		return
	}
	last, _ := storage.LastIndex() // never fails
	n.q.lastIndex.Store(last)
	n.publishMembers()
	n.raft, n.err = raft.NewRawNode(&raft.Config{
		ID:                        n.q.self.raftID(),
		ElectionTick:              ticksPerTimeout,
		HeartbeatTick:             1,
		Storage:                   currentSnapshots{storage, &n.machine},
		Applied:                   n.applied,
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             maxMessageBytes,
		MaxInflightMsgs:           maxInflightMessages,
		MaxInflightBytes:          maxInflightBytes,
		CheckQuorum:               true,
		PreVote:                   true,
		ReadOnlyOption:            raft.ReadOnlySafe,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		Logger:                    newRaftLogger(n.q.options.Logger),
	})
	if n.err == nil {
		n.publishState()
		n.loadedCommit = n.q.CommitIndex()
	}
}

func (n *node) run() {
	defer n.q.leader.Store(Member{})
	ticker := time.NewTicker(n.q.options.Timeout / ticksPerTimeout)
	defer ticker.Stop()
	for n.q.ctx.Err() == nil {
		// A leader that is the only member has nothing to time. A ticker that nobody waits for wakes nobody.
		ticks := ticker.C
		if n.leading() && len(n.members) == 1 {
			ticks = nil
		}
		event := (*node).tick
		select {
		case <-ticks:
		case event = <-n.q.events:
		case <-n.q.ctx.Done():
			return
		}
		if err := n.handle(event); err != nil {
			n.q.fail(err)
		}
	}
}

// handle runs an event, and then does all that the library asks for. So the next
// event finds the published state up to date.
func (n *node) handle(event func(*node)) (err error) {
	defer func() {
		// That is how the library reports a log or a message that breaks its rules.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the metadata log is inconsistent: %v", cause)
		}
	}()
	event(n)
	for n.err == nil && n.raft.HasReady() {
		n.handleReady(n.raft.Ready())
	}
	return n.err
}

func (n *node) handleReady(ready raft.Ready) {
	if !raft.IsEmptySnap(ready.Snapshot) {
		n.q.lastIndex.Store(ready.Snapshot.GetMetadata().GetIndex())
	}
	if len(ready.Entries) > 0 {
		n.q.lastIndex.Store(ready.Entries[len(ready.Entries)-1].GetIndex())
	}
	if ready.SoftState != nil {
		// Requests belong to one stretch of leadership. Their indexes may now go to other entries.
		n.failRequests()
		if ready.RaftState == raft.StateLeader {
			n.termStart = n.q.lastIndex.Load()
		}
	}
	n.publishState()
	for _, message := range ready.Messages {
		switch message.GetTo() {
		case raft.LocalAppendThread:
			n.q.writer.enqueue(write{message: message})
		case raft.LocalApplyThread:
			n.applyCommitted(message)
		default:
			n.send(message)
		}
	}
	n.advanceReads(ready.ReadStates)
}

func (n *node) publishState() {
	status := n.raft.BasicStatus()
	n.q.term.Store(status.GetTerm())
	n.q.commitIndex.Store(status.GetCommit())
	leader := n.lookUp(status.Lead)
	if leader.ID == n.q.leader.Load().ID {
		return
	}
	if leader.ID != "" {
		n.q.lastLeader.Store(new(leader))
	}
	n.q.leader.Store(leader)
}

func (n *node) publishMembers() { n.q.members.Store(new(n.members)) }

func (n *node) leading() bool { return n.q.Leading() }

// paused reports whether the node takes no part because its disk is stuck: each
// message and campaign would add to what waits for it. A leader goes on, to find
// that nobody answers it or that it has been replaced.
func (n *node) paused() bool { return n.q.writer.stalled() && !n.leading() }

func (n *node) tick() {
	if !n.paused() {
		n.raft.Tick()
	}
}

// receive takes a message from another member.
func (n *node) receive(message *raftpb.Message) {
	if n.paused() {
		return
	}
	// A heartbeat commits no further than its receiver has acknowledged.
	if message.GetType() == raftpb.MsgHeartbeat && message.GetTerm() >= n.q.Term() && message.GetCommit() > n.q.lastIndex.Load() {
		n.err = errLostEntries
		return
	}
	for _, message := range n.admitVotes(message) {
		_ = n.raft.Step(message) // fails for a response from a former member
	}
	n.noteContact(message)
}

// written takes back a write to the log once it is done.
func (n *node) written(message *raftpb.Message) {
	if message.GetSnapshot() != nil {
		if n.err = n.restore(message.GetSnapshot()); n.err != nil {
			return
		}
		n.publishMembers()
	}
	n.deliver(message.GetResponses())
}

// applyCommitted applies entries here and not on a goroutine of its own, since that needs no I/O.
func (n *node) applyCommitted(message *raftpb.Message) {
	for _, entry := range message.GetEntries() {
		outcome, err := n.apply(entry, n.raft)
		if n.err = err; err != nil {
			return
		}
		if entry.GetType() == raftpb.EntryConfChange {
			n.publishMembers()
			n.dropFormerPeers()
			n.restartRead()
			// After a restart, a node that did not know of this commit would still need the votes of the former membership.
			if entry.GetIndex() > n.loadedCommit {
				n.q.writer.enqueue(write{sync: true})
			}
		}
		n.resolveProposal(entry, outcome)
	}
	if n.snapshotDue() {
		n.q.writer.enqueue(write{compact: new(n.beginSnapshot())})
	}
	n.deliver(message.GetResponses())
}

// deliver passes on the responses that waited for a write, or for entries to be applied.
func (n *node) deliver(responses []*raftpb.Message) {
	for _, response := range responses {
		if response.GetTo() == n.q.self.raftID() {
			_ = n.raft.Step(response) // fails once this node has been removed
		} else {
			n.send(response)
		}
	}
}
