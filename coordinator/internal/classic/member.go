package classic

import (
	"bytes"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
)

// Protocol is an assignor that a member supports, with its input for it.
type Protocol struct {
	Name     string
	Metadata []byte
}

// CopyProtocols takes the protocols out of a request's buffer, keeping the
// first of each name.
func CopyProtocols(offered []kmsg.JoinGroupRequestProtocol) []Protocol {
	protocols := make([]Protocol, 0, len(offered))
	seen := map[string]bool{}
	for _, p := range offered {
		if !seen[p.Name] {
			seen[p.Name] = true
			protocols = append(protocols, Protocol{p.Name, bytes.Clone(p.Metadata)})
		}
	}
	return protocols
}

// SameProtocols reports whether two lists agree in order, names and metadata.
func SameProtocols(a, b []Protocol) bool {
	return slices.EqualFunc(a, b, func(a, b Protocol) bool { return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata) })
}

// Member is what outlasts a rebalance of a member. Its slices are replaced and
// never changed, so replies share them.
type Member struct {
	ID                                   string
	InstanceID                           *string
	ClientID, ClientHost                 string
	SessionTimeoutMs, RebalanceTimeoutMs int32
	// Protocols is in order of preference.
	Protocols  []Protocol
	Assignment []byte
}

// Metadata returns the member's input for a protocol, or nil.
func (m *Member) Metadata(protocol string) []byte {
	for _, p := range m.Protocols {
		if p.Name == protocol {
			return p.Metadata
		}
	}
	return nil
}

type member struct {
	Member
	seniority uint64
	session   *shard.Timer
	// join and sync are the member's requests that await an answer.
	join *shard.Reply[*kmsg.JoinGroupResponse]
	sync *shard.Reply[*kmsg.SyncGroupResponse]
	// fresh is set until the member's first join is answered.
	fresh    bool
	unsynced bool
}

func (m *member) keepAlive() { m.session.Reset(time.Duration(m.SessionTimeoutMs) * time.Millisecond) }

// Sessions returns those of the members, by id.
func (g *Group) Sessions() map[string]rebalance.Session {
	sessions := make(map[string]rebalance.Session, len(g.members))
	for id, m := range g.members {
		session := rebalance.Session{PollInterval: time.Duration(m.RebalanceTimeoutMs) * time.Millisecond}
		// One that waits for an answer sends no heartbeat.
		if m.join == nil && m.sync == nil {
			session.Silence, session.LongestSilence = m.session.Runs()
		}
		sessions[id] = session
	}
	return sessions
}

func (g *Group) add(durable Member) *member {
	g.admitted++
	m := &member{Member: durable, seniority: g.admitted}
	m.session = g.shard.NewTimer(func() { g.sessionExpired(m) })
	g.members[m.ID] = m
	if m.InstanceID != nil {
		g.static[*m.InstanceID] = m
	}
	g.count(m, +1)
	return m
}

// remove forgets a member. The caller sees to the rebalance.
func (g *Group) remove(m *member) {
	g.answerJoin(m, JoinError("", kerr.UnknownMemberID))
	m.answerSync(SyncError(kerr.UnknownMemberID))
	m.session.Stop()
	g.markSynced(m)
	g.count(m, -1)
	delete(g.members, m.ID)
	if m.InstanceID != nil {
		delete(g.static, *m.InstanceID)
	}
	if g.leader == m.ID {
		g.leader = ""
	}
}

// update replaces what is known of a member, perhaps its id too.
func (g *Group) update(m *member, durable Member) {
	if g.leader == m.ID {
		g.leader = durable.ID
	}
	g.count(m, -1)
	delete(g.members, m.ID)
	m.Member = durable
	g.members[m.ID] = m
	g.count(m, +1)
}

// count enters a member in the group's sums, or with -1 takes it out.
func (g *Group) count(m *member, delta int) {
	g.memory.Add(delta * (m.weight() + len(m.Assignment)))
	for _, p := range m.Protocols {
		if g.supporters[p.Name] += delta; g.supporters[p.Name] == 0 {
			delete(g.supporters, p.Name)
		}
	}
}

func (g *Group) answerJoin(m *member, response *kmsg.JoinGroupResponse) {
	if m.join != nil {
		m.join.Resolve(response)
		m.join = nil
		g.joining--
	}
}

func (m *member) answerSync(response *kmsg.SyncGroupResponse) {
	if m.sync != nil {
		m.sync.Resolve(response)
		m.sync = nil
		m.keepAlive()
	}
}

func (g *Group) markSynced(m *member) {
	if m.unsynced {
		m.unsynced = false
		g.unsynced--
	}
}

func (g *Group) sessionExpired(m *member) {
	// A member that waits for our answer cannot send heartbeats. Its session
	// begins again with that answer.
	if !m.fresh && (m.join != nil || m.sync != nil) {
		return
	}
	g.note(m, rebalance.SessionTimeout, nil)
	g.remove(m)
	g.Rebalance()
}
