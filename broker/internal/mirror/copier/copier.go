// Package copier appends a source's batches to the mirrored partitions that this broker leads.
//
// Each mirror has a link, which finds the source's leaders, and a fetcher for each of them.
// A fetcher moves one cursor for each partition. Whatever goes wrong ends that cursor, and
// the link starts another from what the log holds, with fresh metadata. A cursor appends nothing
// before it has checked that the source's log still continues the copy, so one check
// covers restarts and changes of leader on both sides.
package copier

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/protocol"
)

// Attempts that keep failing are spaced out between these.
const firstBackoff, maxBackoff = 10 * time.Millisecond, time.Second

// Options configure a [Copier].
type Options struct {
	NodeID   int32
	Replicas *replica.Set
	// Stop has the controller put a topic that is Copying in the state Stopped. It is called again if it fails.
	Stop func(ctx context.Context, topicID protocol.UUID, reason string) error
	// Budget, if set, counts the batches that are on their way from the source to a log.
	Budget *budget.Budget
	// AuditBytes returns the memory that an audit may take for keys.
	AuditBytes func() int64
	// Dial is nil for the operating system's network.
	Dial   clientconfig.Dial
	Logger zerolog.Logger
}

// Copier copies for one broker. Its methods may be called from any goroutine.
type Copier struct {
	options Options
	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	// auditing lets one audit run at a time, since each holds a partition's keys.
	auditing chan struct{}

	mu sync.Mutex
	// topics holds, by topic id and index, the partitions of read-only topics that this broker leads.
	topics map[protocol.UUID]map[int32]*partition
	links  map[protocol.UUID]*link
}

// partition is a mirrored partition in one leader epoch and one state of its topic.
type partition struct {
	metadata.Mirroring
	protocol.TopicPartition
	topicID     protocol.UUID
	leaderEpoch int32
	ledger      *ledger
	sealed      atomic.Bool
	// current ends with that epoch or state.
	current context.Context
	retire  context.CancelFunc
}

// New returns a copier, which runs nothing until it leads a mirrored partition.
func New(options Options) *Copier {
	c := &Copier{
		options: options, auditing: make(chan struct{}, 1),
		topics: map[protocol.UUID]map[int32]*partition{}, links: map[protocol.UUID]*link{},
	}
	c.running, c.stop = context.WithCancel(context.Background())
	return c
}

// Apply is told of each change of metadata, in order, just after Replicas. It does not block.
func (c *Copier) Apply(change metadata.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running.Err() != nil {
		return
	}
	changed := change.Mirrors
	for _, id := range change.Topics {
		if topic := change.New.TopicByID(id); c.topics[id] != nil || topic != nil && topic.ReadOnly() {
			c.applyTopic(id, topic)
			changed = true
		}
	}
	if changed {
		c.applyMirrors(change.New)
	}
}

func (c *Copier) applyTopic(id protocol.UUID, topic *metadata.Topic) {
	before, after := c.topics[id], map[int32]*partition{}
	for i := 0; topic != nil && topic.ReadOnly() && i < len(topic.Partitions); i++ {
		index, state := int32(i), topic.Partitions[i]
		switch old := before[index]; {
		case state.Leader != c.options.NodeID:
		case old == nil:
			after[index] = c.begin(topic, index, newLedger())
		case old.leaderEpoch != state.LeaderEpoch || old.State != topic.Mirroring.State:
			after[index] = c.begin(topic, index, old.ledger)
		default:
			after[index] = old
		}
	}
	for index, old := range before {
		if after[index] != old {
			old.retire()
		}
	}
	if c.topics[id] = after; len(after) == 0 {
		delete(c.topics, id)
	}
}

func (c *Copier) begin(topic *metadata.Topic, index int32, ledger *ledger) *partition {
	p := &partition{
		Mirroring: *topic.Mirroring, TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: index},
		topicID: topic.ID, leaderEpoch: topic.Partitions[index].LeaderEpoch, ledger: ledger,
	}
	p.current, p.retire = context.WithCancel(c.running)
	if p.State == metadata.Promoting {
		c.tasks.Go(func() { c.seal(p) })
	}
	return p
}

// applyMirrors keeps a link for each mirror that has something to copy here.
func (c *Copier) applyMirrors(image *metadata.Image) {
	copying := map[protocol.UUID][]*partition{}
	for _, partitions := range c.topics {
		for _, p := range partitions {
			if p.State == metadata.Copying {
				copying[p.MirrorID] = append(copying[p.MirrorID], p)
			}
		}
	}
	for id, l := range c.links {
		if mirror := image.MirrorByID(id); mirror == nil || copying[id] == nil || !maps.Equal(mirror.Client, l.mirror.Client) {
			l.stop()
			delete(c.links, id)
		}
	}
	for id, partitions := range copying {
		if mirror := image.MirrorByID(id); mirror != nil {
			if c.links[id] == nil {
				c.links[id] = startLink(c, mirror)
			}
			c.links[id].assign(partitions)
		}
	}
}

// seal needs no source, which may be gone.
func (c *Copier) seal(p *partition) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		var aborted int
		hosted, err := c.options.Replicas.Lookup(p.topicID, p.Partition)
		if err == nil {
			aborted, err = hosted.Seal(p.leaderEpoch)
		}
		if err == nil {
			p.ledger.update(func() { p.ledger.aborted, p.ledger.trouble = p.ledger.aborted+aborted, "" })
			p.sealed.Store(true)
			return
		}
		p.ledger.noteTrouble(err)
		if !sleep(p.current, backoff) {
			return
		}
	}
}

// Progress describes the partitions of a mirror's read-only topics that this broker
// leads, in no order. It leaves out one whose log is not open.
func (c *Copier) Progress(mirrorID protocol.UUID) (all []Progress) {
	var led []*partition
	c.mu.Lock()
	for _, partitions := range c.topics {
		for _, p := range partitions {
			if p.MirrorID == mirrorID {
				led = append(led, p)
			}
		}
	}
	c.mu.Unlock()

	for _, p := range led {
		hosted, err := c.options.Replicas.Lookup(p.topicID, p.Partition)
		if err != nil {
			continue
		}
		sealed := p.sealed.Load() // before the offsets, which then cover the markers
		if status := hosted.Status(); status.Leading && status.State.LeaderEpoch == p.leaderEpoch {
			progress := p.ledger.describe(status.Offsets)
			progress.TopicID, progress.Partition, progress.LeaderEpoch = p.topicID, p.Partition, p.leaderEpoch
			progress.Sealed = sealed && progress.Copied == progress.End
			all = append(all, progress)
		}
	}
	return all
}

// Close ends all copying. It comes before the Close of Replicas.
func (c *Copier) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.tasks.Wait()
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// signal wakes the goroutine that receives from it. It has a buffer of one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
