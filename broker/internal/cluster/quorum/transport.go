package quorum

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

const (
	// rpcTimeout bounds one exchange with another member, its syncs included.
	rpcTimeout = 5 * time.Second
	// maxPooled keeps one connection to a member for entries and one for heartbeats.
	maxPooled = 2
)

var errStalled = errors.New("the metadata log cannot be written")

// Progress is what the leader knows of another member's log.
type Progress struct {
	// Index is that of the last entry that it has acknowledged.
	Index uint64
	// Heard is when it last answered, and CaughtUp when it last had every entry.
	Heard, CaughtUp time.Time
}

// transport is Raft's own network transport, made patient with members that
// are down, and able to tell its own node to campaign.
type transport struct {
	*raft.NetworkTransport
	ctx     context.Context
	streams *streams
	raft    atomic.Pointer[raft.Raft]
	rpcs    chan raft.RPC
	relay   sync.WaitGroup
	// stalled reports whether the node is waiting to write its log.
	stalled func() bool
	// arrivals changes when a node shows that it is up.
	arrivals *watch.Value[struct{}]
	// newcomerCampaigns counts the requests for a vote from candidates that this
	// node does not know as voters, and whose logs are ahead of its own.
	newcomerCampaigns atomic.Int64

	mu       sync.Mutex
	progress map[raft.ServerID]Progress
}

func newTransport(ctx context.Context, self Member, dial func(context.Context, Member) (net.Conn, error), stalled func() bool, logger hclog.Logger) *transport {
	t := &transport{
		ctx:      ctx,
		streams:  &streams{ctx: ctx, self: self, dial: dial, accepted: make(chan net.Conn), closed: make(chan struct{})},
		stalled:  stalled,
		rpcs:     make(chan raft.RPC),
		arrivals: watch.New(struct{}{}),
		progress: map[raft.ServerID]Progress{},
	}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                  t.streams,
		Logger:                  logger,
		Timeout:                 rpcTimeout,
		MaxPool:                 maxPooled,
		MaxRPCsInFlight:         1, // no pipeline, which would bypass AppendEntries
		MsgpackUseNewTimeFormat: true,
	})
	t.relay.Go(func() {
		for {
			select {
			case rpc := <-t.NetworkTransport.Consumer():
				t.vouchForCandidate(rpc)
				t.deliver(rpc)
			case <-ctx.Done():
				return
			}
		}
	})
	return t
}

func (t *transport) Consumer() <-chan raft.RPC { return t.rpcs }

func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.rpcs <- rpc:
	case <-t.ctx.Done():
	}
}

// ownHeader heads the messages that this package makes up. It names no sender.
var ownHeader = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}

// ownRPC wraps such a message for this node's Raft. Nobody reads the answer.
func ownRPC(request any) raft.RPC {
	return raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)}
}

// campaign hands Raft the message by which a departing leader names its successor.
func (t *transport) campaign() {
	if r := t.raft.Load(); r.State() == raft.Candidate {
		// A candidate ignores it, even after a split vote. A rival in a later term
		// makes it a follower again, and one with an empty log gets no vote.
		t.deliver(ownRPC(&raft.RequestVoteRequest{RPCHeader: ownHeader, Term: r.CurrentTerm() + 1}))
	}
	t.deliver(ownRPC(&raft.TimeoutNowRequest{RPCHeader: ownHeader}))
}

// AppendEntries keeps trying for as long as the request is wanted. Raft would
// answer each failure with a longer pause, and so leave a member that returns
// waiting for up to ten seconds.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	var backoff watch.Backoff
	for {
		_, arrived := t.arrivals.Watch()
		// A leader that cannot write falls silent. Its heartbeats need no disk,
		// and would keep the others from electing one that can.
		err := errStalled
		if !t.stalled() {
			err = t.NetworkTransport.AppendEntries(id, target, request, response)
		}
		if err == nil {
			t.note(id, request, response)
			return nil
		}
		select {
		case <-arrived:
		case <-time.After(backoff.Next()):
		case <-t.ctx.Done():
			return err
		}
		if !t.replicatesTo(id, request.Term) {
			return err
		}
	}
}

func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return pastStaleConnections(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, response) })
}

func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return pastStaleConnections(func() error { return t.NetworkTransport.RequestVote(id, target, request, response) })
}

func (t *transport) TimeoutNow(id raft.ServerID, target raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return pastStaleConnections(func() error { return t.NetworkTransport.TimeoutNow(id, target, request, response) })
}

// pastStaleConnections repeats a call until it has had a new connection. A pooled
// one whose login has expired, or whose member has since restarted, is found dead
// only by using it, and would cost a whole election.
func pastStaleConnections(call func() error) error {
	err := call()
	for i := 0; i < maxPooled && err != nil && !errors.Is(err, errUnreachable); i++ {
		err = call()
	}
	return err
}

func (t *transport) replicatesTo(id raft.ServerID, term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term &&
		slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id })
}

func (t *transport) note(id raft.ServerID, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	progress := t.progress[id]
	progress.Heard = time.Now()
	if index := request.PrevLogEntry + uint64(len(request.Entries)); response.Success && index > 0 {
		progress.Index = index
	}
	if r := t.raft.Load(); r != nil && progress.Index >= r.LastIndex() {
		progress.CaughtUp = progress.Heard
	}
	t.progress[id] = progress
}

// Progress returns how far a member has followed this node.
func (q *Quorum) Progress(member Member) Progress {
	if member.ID == q.self.ID {
		now := time.Now()
		return Progress{Index: q.raft.LastIndex(), Heard: now, CaughtUp: now}
	}
	q.transport.mu.Lock()
	defer q.transport.mu.Unlock()
	return q.transport.progress[member.raftID()]
}

// Redial has the leader try its unreachable members now, because one may have just started.
func (q *Quorum) Redial() { q.transport.arrivals.Store(struct{}{}) }

func (t *transport) close() {
	_ = t.Close() // always nil
	t.CloseStreams()
	t.relay.Wait()
}
