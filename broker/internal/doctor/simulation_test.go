package doctor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// causeTime is how long a cause may last before it is found.
const causeTime = 15 * second

// phases spreads the member's commits over their interval, and puts the samples at each tick of theirs.
func phases(yield func(sample, commit time.Duration) bool) {
	for commit := time.Duration(0); commit < commitInterval; commit += 3 * tick {
		if !yield(3*commit%second, commit) {
			return
		}
	}
}

func TestHealthyWorkloadsGiveNoFindingAtAnyPhase(t *testing.T) {
	for samplePhase, commitPhase := range phases {
		random := rand.New(rand.NewPCG(9, uint64(commitPhase/tick)))
		rate, period, length := 1+random.Int64N(500), 20+random.IntN(300), 1+random.IntN(20)
		burst := func(at int) int64 {
			if at%period < length {
				return rate * int64(period/length)
			}
			return 0
		}
		for _, load := range []struct {
			name string
			at   func(int) (produced, capacity int64)
		}{
			{"steady", func(int) (int64, int64) { return rate, 2 * rate }},
			{"uneven", func(int) (int64, int64) { return random.Int64N(2 * rate), 2 * rate }},
			{"sparse", func(int) (int64, int64) { return random.Int64N(100) / 99, 1 }},
			{"ramping", func(at int) (int64, int64) { return int64(at), 1e6 }},
			{"bursty", func(at int) (int64, int64) { return burst(at), 1e9 }},
			{"bursty and drained", func(at int) (int64, int64) { return burst(at) + rate/10, 3 * rate }},
		} {
			c := newClinic(samplePhase, commitPhase)
			for at := 0; c.now < 80*second; at++ {
				c.produced, c.capacity = load.at(at)
				if c.step(); at%7 == 0 {
					require.Empty(t, c.examine(t.Context()), "%s, phase %v, rate %d, %d ticks in %d, at %v", load.name, commitPhase, rate, length, period, c.now)
				}
			}
		}
	}
}

// cause is called before each tick from its onset on, with the time since then.
type cause func(c *clinic, since time.Duration)

func slowedTo(percent int64) cause {
	return func(c *clinic, _ time.Duration) { c.capacity = c.produced * percent / 100 }
}

// rebalancing goes through some causes over and over, one at each interval.
func rebalancing(interval time.Duration, causes ...string) cause {
	return func(c *clinic, since time.Duration) {
		if since%interval == 0 {
			c.rebalance(causes[int(since/interval)%len(causes)], "m2")
		}
	}
}

func showing(edit func(*patient)) cause { return func(c *clinic, _ time.Duration) { c.edit = edit } }

func leaving(c *clinic, since time.Duration) {
	if since == 0 {
		// A member commits as it leaves, which is what makes it a group with a backlog.
		c.end += 10
		c.committed, c.lastCommit, c.members, c.capacity = c.end, c.now, nil, 0
		c.rebalance("leave", "m1")
	}
}

var causes = []struct {
	kind  Kind
	name  string
	cause cause
	// follows is a kind that the cause brings with it.
	follows Kind
}{
	{kind: FallingBehind, name: "at a fifth of the pace", cause: slowedTo(20)},
	{kind: FallingBehind, name: "at half the pace", cause: slowedTo(50)},
	{kind: FallingBehind, name: "at three quarters of the pace", cause: slowedTo(75)},
	{kind: NoConsumers, cause: leaving},
	{kind: IdleConsumers, cause: func(c *clinic, since time.Duration) {
		if since == 0 {
			c.members = append(c.members, observe.Member{ID: "m2"})
			c.rebalance("join", "m2")
		}
	}},
	{kind: HotPartition, cause: func(c *clinic, since time.Duration) {
		// The other partition keeps pace until the onset, and takes a tenth as much after it.
		onset, reached := c.now-since, c.end-c.produced*int64(since/tick)
		c.edit = func(p *patient) {
			other := observe.Partition{TopicPartition: protocol.TopicPartition{Topic: "orders", Partition: 1}, HighWatermark: slices.Clone(p.partition.HighWatermark)}
			for i, point := range other.HighWatermark {
				if c.now-point.Age > onset {
					other.HighWatermark[i].Value = reached + (point.Value-reached)/10
				}
			}
			other.LastStable = other.HighWatermark.Now()
			p.Survey.Partitions = append(p.Survey.Partitions, other)
		}
	}},
	{kind: StuckPartition, name: "that hangs", cause: slowedTo(0)},
	{kind: StuckPartition, name: "that seeks back", cause: func(c *clinic, since time.Duration) {
		r := &c.reader
		if since == 0 {
			r.RewoundTo, c.commits = r.Offset, false
		} else if since%second == 0 {
			if r.Rewinds++; r.Rewinds == 1 {
				r.FirstRewound = c.now
			}
			r.Offset, r.Rewound = r.RewoundTo, c.now
		}
	}},
	{kind: SilentMember, cause: func(c *clinic, since time.Duration) { c.capacity, c.commits, c.members[0].Silence = 0, false, since }},
	{kind: SlowFirstPoll, name: "past its first minute", cause: showing((*patient).pollSlowly)},
	{kind: NoController, cause: showing(func(p *patient) { p.Survey.NoController = true })},
	{kind: LateCommits, cause: func(c *clinic, _ time.Duration) { c.commits = false }},
	{kind: RebalanceStorm, name: "of restarts", cause: rebalancing(3*second, "leave", "join")},
	{kind: RebalanceStorm, name: "of restarts that overrun the history", cause: func(c *clinic, _ time.Duration) {
		c.rebalance("leave", "m2")
		c.rebalance("join", "m2")
	}},
	{kind: RebalanceStorm, name: "of slow polls", cause: rebalancing(7*second, "poll interval", "join")},
	{kind: RebalanceStorm, name: "of dead members", cause: rebalancing(7*second, "session timeout", "join")},
	{kind: RebalanceStorm, name: "of joins", cause: rebalancing(2*second, "join")},
	{kind: RebalanceStorm, name: "of subscriptions", cause: rebalancing(7*second, "subscription")},
	{kind: RebalanceStorm, name: "of partitions", cause: rebalancing(7*second, "partitions")},
	{kind: RebalanceStorm, name: "of rejoins", cause: rebalancing(4*second, "rejoin")},
	{kind: RebalanceStorm, name: "from outside", cause: rebalancing(7*second, "forced")},
	{kind: OpenTransaction, cause: func(c *clinic, since time.Duration) {
		if since == 0 {
			c.open = c.end
		}
	}},
	{kind: RetentionLoss, name: "that has happened", follows: NoConsumers, cause: func(c *clinic, since time.Duration) {
		leaving(c, since)
		c.start = c.end
	}},
	{kind: RetentionLoss, name: "that is near", follows: NoConsumers, cause: func(c *clinic, since time.Duration) {
		leaving(c, since)
		c.edit = func(p *patient) { p.partition.RetentionMs = 60_000 }
	}},
	{kind: DamagedReplica, cause: showing(func(p *patient) { p.damage(2, replica.Offline) })},
	{kind: StrayLogs, cause: showing(func(p *patient) { p.Survey.Strays = []observe.Stray{{Broker: 1}} })},
	{kind: StreamsNotReady, cause: showing(func(p *patient) {
		p.group.Obstacle = &protocol.StreamsObstacle{Status: protocol.StreamsMissingSourceTopics, Detail: "orders is missing", Topics: []string{"orders"}}
	})},
	{kind: MirrorStopped, cause: showing((*patient).stopMirror)},
	{kind: MirrorStalled, cause: sourceAway},
	{kind: ManySegments, cause: showing(func(p *patient) { p.partition.Segments = maxSegments + 1 })},
	{kind: DiskFilling, cause: func(c *clinic, since time.Duration) {
		if since == 0 {
			c.produced, c.capacity = 100*c.produced, 100*c.capacity
		}
		c.edit = func(p *patient) {
			growth := observe.Growth{TopicPartition: orders, BytesPerSecond: c.sizes.Series(c.now, c.end*recordBytes).SteadyRate(), RemainingBytes: 1e15}
			p.Survey.Disks = []observe.Disk{{TotalBytes: 1e12, UsableBytes: 3e11, Growing: []observe.Growth{growth}}}
		}
	}},
	{kind: Unbalanced, cause: showing(func(p *patient) { p.crowd(12, []int32{1}) })},
	{kind: DiskHung, cause: showing(func(p *patient) { p.Survey.Disks = []observe.Disk{{Path: "/data", HungFor: 7 * second}} })},
	{kind: UnderReplicated, name: "with a short ISR", cause: showing(func(p *patient) { p.place(1, 1) })},
	{kind: UnderReplicated, name: "with no leader", cause: showing(func(p *patient) { p.place(metadata.NoLeader) })},
	{kind: Throttled, follows: FallingBehind, cause: func(c *clinic, since time.Duration) {
		if slowedTo(50)(c, since); since%(10*second) == 0 {
			c.throttles = []observe.Throttle{{Quota: metadata.ConsumerByteRate, ClientID: "app", Delay: second, Age: c.now}}
		}
	}},
}

// The cause begins either with the broker, which then has no history, or in a group that was healthy.
func TestEveryCauseIsFoundOnceItHasLastedFifteenSeconds(t *testing.T) {
	var kinds []Kind
	for _, planted := range causes {
		kinds = append(kinds, planted.kind)
		t.Run(fmt.Sprint(planted.kind, " ", planted.name), func(t *testing.T) {
			for samplePhase, commitPhase := range phases {
				for _, onset := range []time.Duration{0, 20 * second} {
					c := newClinic(samplePhase, commitPhase)
					for c.produced, c.capacity = 100, 200; c.now < onset; {
						c.step()
					}
					for c.now < onset+2*causeTime {
						planted.cause(c, c.now-onset)
						c.step()
						if since := c.now - onset; (since-causeTime)%(7*tick) == 0 {
							findings := slices.DeleteFunc(c.examine(t.Context()), func(f Finding) bool { return f.Kind == planted.follows })
							if len(findings) > 1 || len(findings) == 1 && findings[0].Kind != planted.kind || len(findings) == 0 && since >= causeTime {
								t.Fatalf("%v after an onset at %v, with samples at %v and commits at %v: %+v", since, onset, samplePhase, commitPhase, findings)
							}
						}
					}
				}
			}
		})
	}
	require.ElementsMatch(t, worstFirst, slices.Compact(kinds))
}

func TestAShortfallOfATenthIsFoundInAMinute(t *testing.T) {
	for samplePhase, commitPhase := range phases {
		c := newClinic(samplePhase, commitPhase)
		for c.produced, c.capacity = 100, 90; c.now < time.Minute; {
			c.step()
		}
		findings := c.examine(t.Context())
		require.Len(t, findings, 1, "commits at %v", commitPhase)
		require.Equal(t, FallingBehind, findings[0].Kind)
	}
}
