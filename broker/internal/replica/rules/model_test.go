package rules

import (
	"slices"
	"time"
)

// This file models what surrounds the rules: logs, brokers and the controller.

type entry struct {
	epoch   int32
	value   int
	acksAll bool
}

type epochStart struct {
	epoch  int32
	offset int64
}

// modelLog keeps its epochs apart from its entries, as a real log does, so that
// it can hold an epoch in which nothing was written.
type modelLog struct {
	entries       []entry
	epochs        []epochStart
	highWatermark int64
	// synced is how far the log is on disk, and syncing how far it has been asked to be.
	synced, syncing int64
}

func (l *modelLog) end() int64 { return int64(len(l.entries)) }

func (l *modelLog) latestEpoch() int32 {
	if len(l.epochs) == 0 {
		return -1
	}
	return l.epochs[len(l.epochs)-1].epoch
}

func (l *modelLog) begin(epoch int32) {
	if epoch != l.latestEpoch() {
		l.epochs = slices.DeleteFunc(l.epochs, func(e epochStart) bool { return e.epoch >= epoch || e.offset >= l.end() })
		l.epochs = append(l.epochs, epochStart{epoch, l.end()})
	}
}

func (l *modelLog) append(e entry) {
	l.begin(e.epoch)
	l.entries = append(l.entries, e)
}

func (l *modelLog) truncate(offset int64) {
	l.entries = l.entries[:min(offset, l.end())]
	l.epochs = slices.DeleteFunc(l.epochs, func(e epochStart) bool { return e.offset >= l.end() })
	l.highWatermark, l.synced, l.syncing = min(l.highWatermark, l.end()), min(l.synced, l.end()), min(l.syncing, l.end())
}

func (l *modelLog) epochEnd(epoch int32) EpochEnd {
	later := slices.IndexFunc(l.epochs, func(e epochStart) bool { return e.epoch > epoch })
	switch {
	case epoch > l.latestEpoch():
		return EpochEnd{-1, -1}
	case later < 0:
		return EpochEnd{epoch, l.end()}
	case later == 0:
		return EpochEnd{epoch, l.epochs[0].offset}
	}
	return EpochEnd{l.epochs[later-1].epoch, l.epochs[later].offset}
}

const (
	brokerCount = 3
	noLeader    = -1
)

// image is the metadata after one decision.
type image struct {
	Assignment
	// elr holds the replicas that left the ISR while nothing could commit.
	elr          []int32
	brokerEpochs [brokerCount]int64
	fenced       [brokerCount]bool
}

func (m image) eligible(member Member) bool {
	return !m.fenced[member.ID] && (member.BrokerEpoch == UnknownEpoch || member.BrokerEpoch == m.brokerEpochs[member.ID])
}

type modelController struct {
	minISR  int
	history []image
}

func (c *modelController) image() image { return c.history[len(c.history)-1] }

// commit takes a new image with the given ISR, and elects a leader if one is needed.
func (c *modelController) commit(next image, isr []int32) {
	before := next.Assignment
	if len(isr) >= c.minISR {
		next.elr = nil
	} else {
		next.elr = slices.Concat(next.elr, next.ISR)
		next.elr = slices.DeleteFunc(next.elr, func(id int32) bool { return slices.Contains(isr, id) })
	}
	if len(isr) == 0 {
		if i := slices.IndexFunc(next.elr, func(id int32) bool { return !next.fenced[id] }); i >= 0 {
			isr, next.elr = []int32{next.elr[i]}, without(next.elr, next.elr[i])
		}
	}
	if next.ISR = isr; !slices.Contains(isr, next.Leader) {
		if next.Leader = noLeader; len(isr) > 0 {
			next.Leader = isr[0]
		}
	}
	if next.Leader != c.image().Leader {
		next.LeaderEpoch++
	}
	if next.Leader != c.image().Leader || !slices.Equal(isr, before.ISR) {
		next.PartitionEpoch++
	}
	c.history = append(c.history, next)
}

func (c *modelController) setFenced(id int32, fenced bool) {
	next := c.image()
	if next.fenced[id] = fenced; fenced {
		c.commit(next, without(next.ISR, id))
	} else {
		c.commit(next, next.ISR)
	}
}

// register admits a new incarnation, which is trusted with nothing if it lost data.
func (c *modelController) register(id int32, lostData bool) {
	c.setFenced(id, true)
	next := c.image()
	next.brokerEpochs[id]++
	if lostData {
		next.elr = without(next.elr, id)
	}
	c.history = append(c.history, next)
}

func (c *modelController) moveLeader(id int32) {
	if next := c.image(); slices.Contains(next.ISR, id) {
		next.Leader = id
		c.commit(next, next.ISR)
	}
}

// alterPartition reports whether the proposal is refused for certain.
func (c *modelController) alterPartition(leader Member, proposal *Proposal) (refused bool) {
	next := c.image()
	if leader.BrokerEpoch != next.brokerEpochs[leader.ID] || leader.ID != next.Leader ||
		proposal.LeaderEpoch != next.LeaderEpoch || proposal.PartitionEpoch != next.PartitionEpoch {
		return false
	}
	isr := []int32{leader.ID}
	for _, member := range proposal.Followers {
		if !next.eligible(member) {
			return true
		}
		isr = append(isr, member.ID)
	}
	c.commit(next, isr)
	return false
}

func without(ids []int32, id int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(other int32) bool { return other == id })
}

// modelBroker does with the rules what package replica does.
type modelBroker struct {
	Member
	up  bool
	log modelLog
	// seen is the index of its latest image.
	seen     int
	image    image
	leader   *Leader
	proposal *Proposal
}

func (b *modelBroker) learn(index int, next image, limits Limits, now time.Time) {
	before := b.image
	b.seen, b.image = index, next
	switch {
	case next.Leader != b.ID:
		b.leader, b.proposal = nil, nil
		if next.LeaderEpoch != before.LeaderEpoch {
			b.log.syncing = b.log.end()
		}
	case b.leader != nil && next.LeaderEpoch == before.LeaderEpoch:
		b.act(b.leader.Reassigned(next.Assignment, limits, now))
	default:
		b.log.begin(next.LeaderEpoch)
		b.leader = NewLeader(next.Assignment, limits, func(m Member) bool { return b.image.eligible(m) }, b.log.highWatermark, b.log.end(), now)
		b.requireSync(now)
		b.act(b.leader.Tick(now))
	}
}

func (b *modelBroker) requireSync(now time.Time) {
	b.log.syncing = b.log.end()
	b.leader.RequireSync(b.log.end())
	b.act(b.leader.Synced(b.log.synced, now))
}

// sync lets the disk catch up by so many entries.
func (b *modelBroker) sync(entries int64, now time.Time) {
	if b.log.synced = max(b.log.synced, min(b.log.synced+entries, b.log.syncing)); b.leader != nil {
		b.act(b.leader.Synced(b.log.synced, now))
	}
}

func (b *modelBroker) act(actions Actions) {
	b.log.highWatermark = actions.HighWatermark
	if actions.Propose != nil {
		b.proposal = actions.Propose
	}
}

// exchange is a fetch on its way to the leader, and then its reply on the way back.
type exchange struct {
	Fetch
	leader, leaderEpoch, lastEpoch int32

	answered, diverged, mustSync bool
	divergence                   EpochEnd
	entries                      []entry
	highWatermark                int64
}

func (b *modelBroker) request() *exchange {
	if !b.up || b.image.Leader == noLeader || b.leader != nil {
		return nil
	}
	return &exchange{Fetch: Fetch{Member: b.Member, EndOffset: b.log.end(), Unsynced: b.log.end() - b.log.synced}, leader: b.image.Leader, leaderEpoch: b.image.LeaderEpoch, lastEpoch: b.log.latestEpoch()}
}

func (b *modelBroker) serve(x *exchange, maxEntries int64, now time.Time) {
	if !b.up || b.leader == nil || x.leaderEpoch != b.image.LeaderEpoch {
		return
	}
	if x.lastEpoch >= 0 {
		x.divergence = b.log.epochEnd(x.lastEpoch)
		if x.diverged = Diverges(x.lastEpoch, x.EndOffset, x.divergence); x.diverged {
			x.answered = true
			return
		}
	}
	actions, known := b.leader.Fetched(x.Fetch, now)
	b.act(actions)
	x.answered, x.highWatermark = known, b.log.highWatermark
	x.mustSync = x.EndOffset-x.Unsynced < b.leader.SyncOffset()
	x.entries = slices.Clone(b.log.entries[x.EndOffset:min(x.EndOffset+maxEntries, b.log.end())])
}

func (b *modelBroker) absorb(x *exchange) {
	if !b.up || x.Member != b.Member || x.leaderEpoch != b.image.LeaderEpoch || x.EndOffset != b.log.end() || x.lastEpoch != b.log.latestEpoch() {
		return
	}
	if x.diverged {
		b.log.truncate(TruncationOffset(x.divergence, b.log.epochEnd(x.divergence.Epoch), 0))
		return
	}
	for _, e := range x.entries {
		b.log.append(e)
	}
	if x.mustSync && len(x.entries) > 0 {
		b.log.syncing = b.log.end()
	}
	b.log.highWatermark = max(b.log.highWatermark, min(x.highWatermark, b.log.end()))
}
