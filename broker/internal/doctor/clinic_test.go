package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

const (
	tick = 100 * time.Millisecond
	// keptEvents is how many of a group's rebalance events a coordinator remembers.
	keptEvents = 64
)

// clinic is a broker, a producer and one member in simulated time. The doctor sees
// it through the observer's own histories, sampled once a second at some phase.
type clinic struct {
	now, samplePhase, commitPhase time.Duration

	// produced is how many records arrive in a tick, and capacity how many the member could handle.
	produced, capacity int64
	commits            bool
	// open is the offset at which a transaction is open, or -1.
	open                         int64
	end, start, committed        int64
	ends, starts, offsets, sizes observe.History
	lastCommit                   time.Duration
	members                      []observe.Member
	// The reader, the events and the throttles have times in place of ages.
	reader    observe.Reader
	events    []observe.Rebalance
	throttles []observe.Throttle
	// edit changes what the doctor is shown, for causes that have no history.
	edit func(*patient)
}

// recordBytes is the size of each record.
const recordBytes = 1000

func newClinic(samplePhase, commitPhase time.Duration) *clinic {
	p := newPatient()
	c := &clinic{samplePhase: samplePhase, commitPhase: commitPhase, produced: 10, capacity: 20, commits: true, open: -1, members: p.group.Members}
	c.reader = observe.Reader{TopicPartition: orders, ClientID: "app", ReadCommitted: true}
	c.rebalance("join", "m1")
	return c
}

func (c *clinic) rebalance(cause, member string) {
	event := observe.Rebalance{Age: c.now, Cause: cause, MemberID: member, ClientID: "app"}
	if count := len(c.events); count > 0 {
		event.Generation = c.events[count-1].Generation + 1
	}
	c.events = append(c.events[max(len(c.events)-keptEvents+1, 0):], event)
}

func (c *clinic) lastStable() int64 {
	if c.open >= 0 {
		return c.open
	}
	return c.end
}

// step lets one tick pass.
func (c *clinic) step() {
	c.now += tick
	c.end += c.produced
	if r := &c.reader; c.capacity > 0 {
		if r.Fetched = c.now; r.Offset < c.lastStable() {
			r.Offset, r.Advanced = min(c.lastStable(), r.Offset+c.capacity), c.now
		}
	}
	if c.commits && c.now%commitInterval == c.commitPhase && c.committed < c.reader.Offset {
		c.committed, c.lastCommit = c.reader.Offset, c.now
	}
	if c.now%second == c.samplePhase {
		c.ends.Add(c.now, c.end)
		c.starts.Add(c.now, c.start)
		c.sizes.Add(c.now, c.end*recordBytes)
		if c.committed > 0 {
			c.offsets.Add(c.now, c.committed)
		}
	}
}

func (c *clinic) examine(ctx context.Context) []Finding { return c.report(ctx).Findings }

func (c *clinic) report(ctx context.Context) Report {
	p := newPatient()
	p.partition.HighWatermark, p.partition.LastStable = c.ends.Series(c.now, c.end), c.lastStable()
	p.partition.LogStart, p.partition.LogStartOffset = c.starts.Series(c.now, c.start), c.start
	p.group.Members, p.group.Quiet, p.group.Commits = c.members, c.now-c.lastCommit, nil
	if c.committed > 0 {
		p.group.Commits = []observe.Commit{{TopicPartition: orders, Offset: c.offsets.Series(c.now, c.committed)}}
	}
	p.reading.Nothing = c.open >= 0 && c.committed == c.open
	p.group.Rebalances, p.Survey.Throttles, *p.reader = slices.Clone(c.events), slices.Clone(c.throttles), c.reader
	ages := []*time.Duration{&p.reader.Began, &p.reader.Advanced, &p.reader.Fetched, &p.reader.FirstRewound, &p.reader.Rewound}
	for i := range c.events {
		ages = append(ages, &p.group.Rebalances[i].Age)
	}
	for i := range c.throttles {
		ages = append(ages, &p.Survey.Throttles[i].Age)
	}
	for _, age := range ages {
		*age = c.now - *age
	}
	if c.edit != nil {
		c.edit(p)
	}
	return Examine(ctx, p.Case)
}

// place gives the topic's one partition a leader and an ISR, of the replicas 1 and 2.
func (p *patient) place(leader int32, isr ...int32) {
	change, _ := metadata.Empty().Apply(1, []metadata.Record{
		&metadata.TopicRecord{Name: "orders", ID: protocol.UUID{1}},
		&metadata.PartitionRecord{TopicID: protocol.UUID{1}, Partition: metadata.Partition{Leader: leader, Replicas: []int32{1, 2}, ISR: isr}},
	})
	p.Image = change.New
}
