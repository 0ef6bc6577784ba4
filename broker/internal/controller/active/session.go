package active

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/protocol"
)

const (
	// reattachTime is ample for a running node to find the active controller again.
	reattachTime = time.Second
	// drainTime is ample to read what a process sent before it died, and the end of its connection.
	drainTime = 500 * time.Millisecond
)

// session is one node's connection to this term.
type session struct {
	*term
	node     Attachment
	conn     net.Conn
	presence *watch.Value[presence]
	unbind   func() bool
}

// presence is what the term knows of whoever has a node id.
type presence struct {
	// session is the latest one, or nil if there has been none.
	session   *session
	connected bool
	// since is when connected last changed, and heard when the node last spoke.
	// Both start with the term, which owes every node a fresh timeout.
	since, heard time.Time
	// index is what the node has applied, and caughtUp when that was everything.
	index    uint64
	caughtUp time.Time
	// served is the index that its broker answers clients from.
	served uint64
	// stuckFor is how long the node has been behind at that index. It is counted
	// in heartbeats, so a pause of this process adds nothing to it.
	stuckFor time.Duration
}

// presenceOf returns the presence of a node id, which is watched from then on.
func (t *term) presenceOf(nodeID int32) *watch.Value[presence] {
	t.mu.Lock()
	defer t.mu.Unlock()
	node := t.nodes[nodeID]
	if node == nil {
		node = watch.New(presence{since: t.began, heard: t.began})
		t.nodes[nodeID] = node
		if t.ctx.Err() == nil {
			t.tasks.Go(func() { t.watchOver(nodeID, node) })
		}
	}
	return node
}

func (t *term) identity() link.Identity {
	return link.Identity{NodeID: t.NodeID, ClusterID: t.Loader.Image().ClusterID(), LogID: t.Quorum.LogID()}
}

// attach opens a session, once it is clear that no other process has the node's id.
func (t *term) attach(ctx context.Context, node Attachment, conn net.Conn) (*session, error) {
	if err := t.identity().Admits(node.Identity); err != nil {
		return nil, protocol.Errorf(kerr.InconsistentClusterID, "%w", err)
	}
	if err := t.checkHistory(node); err != nil {
		return nil, err
	}
	s := &session{term: t, node: node, conn: conn, presence: t.presenceOf(node.NodeID)}
	for asked := time.Now(); ; {
		holder, changed := s.presence.Watch()
		if holder.heldAgainst(node) && holder.heard.After(asked.Add(drainTime)) {
			return nil, protocol.Errorf(kerr.DuplicateBrokerRegistration,
				"node id %d is in use by another running node; give each node its own node.id and data directory", node.NodeID)
		}
		wait := time.Until(t.vacantAt(holder, node))
		if wait <= 0 && s.replace(holder) {
			return s, nil
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, errNotActive
		case <-t.ctx.Done():
			return nil, errNotActive
		}
	}
}

// checkHistory refuses a node that has metadata which never committed here. It
// would lay this log's later entries over it, or wait for the log to catch up.
func (t *term) checkHistory(node Attachment) error {
	ancestry := node.In(t.Loader.Image())
	if ancestry == loader.Diverged {
		// That is also how it looks to a leader that is deposed, or has yet to apply an entry.
		if err := t.Quorum.CatchUp(); err != nil {
			return deposedBy(err)
		}
		ancestry = node.In(t.Loader.Image())
	}
	switch {
	case ancestry == loader.Diverged:
		return protocol.Errorf(kerr.OffsetOutOfRange, "node %d %w", node.NodeID, loader.ErrDiverged)
	// A controller keeps its metadata on disk, so a restart would not help it. Raft sends it a snapshot.
	case ancestry == loader.Forgotten && node.MemberID == "":
		return protocol.Errorf(kerr.OffsetOutOfRange, "node %d has missed too many changes of controller for its metadata to be checked against theirs; restart it", node.NodeID)
	}
	return nil
}

// heldAgainst reports whether another process has a connection open under the node's id.
func (p presence) heldAgainst(node Attachment) bool {
	return p.connected && p.session.node.Incarnation != node.Incarnation
}

// vacantAt returns when a node may have its id, unless the holder speaks first.
func (t *term) vacantAt(holder presence, node Attachment) time.Time {
	restart := t.isRestart(node)
	switch {
	case holder.heldAgainst(node) && restart:
		// A host that went down closed nothing, so one missed heartbeat must do.
		return holder.heard.Add(holder.session.node.HeartbeatInterval + t.sessionTimeout()/3)
	case holder.heldAgainst(node):
		return holder.heard.Add(t.sessionTimeout())
	case !holder.connected && !restart:
		return holder.since.Add(reattachTime)
	default:
		return time.Time{}
	}
}

// isRestart reports whether the node has the disk that its id is known by, if it is known.
func (t *term) isRestart(node Attachment) bool {
	if broker := t.Loader.Image().Broker(node.NodeID); broker != nil && broker.DirectoryID != node.DirectoryID {
		return false
	}
	members := t.Quorum.MembersOf(node.NodeID)
	return len(members) == 0 || slices.ContainsFunc(members, node.is)
}

func (a Attachment) is(member quorum.Member) bool { return member.ID == a.MemberID }

// replace makes s the node's session, unless someone has come between.
func (s *session) replace(holder presence) (replaced bool) {
	s.presence.Update(func(current presence) presence {
		if replaced = current.session == holder.session; !replaced {
			return current
		}
		now := time.Now()
		return presence{session: s, connected: true, since: now, heard: now}
	})
	if !replaced {
		return false
	}
	if holder.connected {
		_ = holder.session.conn.Close()
	}
	// Closing the connection is how a node hears that the term is over.
	s.unbind = context.AfterFunc(s.ctx, func() { _ = s.conn.Close() })
	return true
}

func (s *session) introduce() Attached {
	return Attached{
		Outcome:  Outcome{Index: s.Loader.Image().Index()},
		Identity: s.identity(),
		Voter:    slices.ContainsFunc(s.Quorum.Voters(), s.node.is),
	}
}

func (s *session) detach() {
	s.unbind()
	s.note(func(p *presence) { p.connected, p.since = false, time.Now() })
	s.departures.Store(struct{}{})
}

// note changes the node's presence, unless a later session has it.
func (s *session) note(change func(*presence)) {
	s.presence.Update(func(p presence) presence {
		if p.session == s {
			change(&p)
		}
		return p
	})
}

func (s *session) heartbeat(_ context.Context, index uint64) (Controllers, error) {
	s.noteApplied(index)
	addresses := map[int32]string{}
	for _, member := range s.Quorum.Members() {
		addresses[member.NodeID()] = s.addressOf(member)
	}
	return Controllers{addresses}, nil
}

func (s *session) noteApplied(index uint64) {
	s.note(func(p *presence) {
		p.heard = time.Now()
		switch {
		case index >= s.Loader.Image().Index():
			p.caughtUp, p.stuckFor = p.heard, 0
		case index != p.index:
			p.stuckFor = 0
		default:
			p.stuckFor += s.node.HeartbeatInterval
		}
		p.index = index
	})
}

func (s *session) follow(ctx context.Context, index uint64) (loader.Update, error) {
	s.noteApplied(index)
	return s.Loader.After(ctx, index)
}
