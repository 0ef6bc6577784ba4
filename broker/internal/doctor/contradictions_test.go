package doctor

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

func kindsOf(report Report) (kinds []Kind) {
	for _, finding := range report.Findings {
		kinds = append(kinds, finding.Kind)
	}
	return kinds
}

func TestAGroupThatStartsCatchingUpSaysSoWithItsFirstWholeCommit(t *testing.T) {
	for samplePhase, commitPhase := range phases {
		for _, capacity := range []int64{160, 500} {
			c := newClinic(samplePhase, commitPhase)
			for c.produced, c.capacity = 100, 20; c.now < 90*second; {
				c.step()
			}
			require.Equal(t, []Kind{FallingBehind}, kindsOf(c.report(t.Context())))
			began, grace := c.now, commitInterval+second+commitPhase
			for c.capacity = capacity; c.now < began+17*second; {
				c.step()
				report := c.report(t.Context())
				g := report.Groups[0]
				if len(report.Findings) > 0 {
					require.Greater(t, *g.ProduceRate, *g.ConsumeRate, report.Findings[0].Evidence)
				}
				if c.now-began > grace {
					require.Empty(t, report.Findings, "%v after, with commits at %v", c.now-began, commitPhase)
					require.False(t, math.IsInf(float64(g.CatchUp), 1))
					require.Greater(t, *g.ConsumeRate, *g.ProduceRate)
				}
			}
		}
	}
}

func TestAKilledMemberIsSilentAndNeverStuck(t *testing.T) {
	for samplePhase, commitPhase := range phases {
		for _, capacity := range []int64{50, 200} {
			c := newClinic(samplePhase, commitPhase)
			for c.produced, c.capacity = 100, capacity; c.now < 30*second; {
				c.step()
			}
			killed := c.now
			for c.capacity, c.commits = 0, false; c.now < killed+20*second; {
				c.step()
				c.members[0].Silence = c.now - killed
				kinds := kindsOf(c.report(t.Context()))
				require.Subset(t, []Kind{FallingBehind, SilentMember}, kinds, "%v after, with commits at %v", c.now-killed, commitPhase)
				require.Equal(t, c.now-killed >= observe.Window, slices.Equal(kinds, []Kind{SilentMember}))
			}
		}
	}
}

func TestAMemberThatHangsBetweenHeartbeatsIsStuck(t *testing.T) {
	p := newPatient()
	p.hang()
	p.group.Members[0].Silence = 5 * second
	require.Equal(t, []Kind{StuckPartition}, kindsOf(Examine(t.Context(), p.Case)))
}

func TestAFirstPollIsNotStuckWithinThePollInterval(t *testing.T) {
	c := newClinic(0, 0)
	c.capacity, c.members[0].PollInterval = 0, 90*second
	for _, stage := range []struct {
		until time.Duration
		kinds []Kind
	}{{58 * second, nil}, {63 * second, []Kind{SlowFirstPoll}}, {88 * second, []Kind{SlowFirstPoll}}, {93 * second, []Kind{StuckPartition}}} {
		for c.now < stage.until {
			c.step()
		}
		report := c.report(t.Context())
		require.Equal(t, stage.kinds, kindsOf(report), "after %v", c.now)
		require.Equal(t, c.now < 90*second, math.IsNaN(float64(report.Groups[0].CatchUp)), "its pace is unknown")
	}

	c = newClinic(0, 0)
	for c.members[0].PollInterval = 5 * time.Minute; c.now < 25*second; c.step() {
		if c.now == 10*second {
			c.capacity = 0
		}
	}
	require.Equal(t, []Kind{StuckPartition}, kindsOf(c.report(t.Context())), "it has had a poll before")
}

func TestAGroupBehindOnAHotKeyGetsOnePieceOfAdvice(t *testing.T) {
	p := newPatient()
	cold := protocol.TopicPartition{Topic: "orders", Partition: 1}
	p.group.Commits = []observe.Commit{{TopicPartition: orders, Offset: line(1000, 1600)}, {TopicPartition: cold, Offset: line(0, 100)}}
	p.group.Members[0].Assigned = append(p.group.Members[0].Assigned, cold)
	p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: cold, HighWatermark: line(0, 100), LastStable: 100})
	p.reading = observe.Reading{Records: 100, Keyed: 100, TopKeyed: 90, TopKey: []byte("whale")}
	report := Examine(t.Context(), p.Case)
	require.Equal(t, []Kind{FallingBehind, HotPartition}, kindsOf(report))
	require.Contains(t, report.Findings[0].Advice, "will not spread one key")
	require.Equal(t, report.Findings[0].Advice, report.Findings[1].Advice)
}

func TestAGroupWithAStuckPartitionIsNotSaidToCatchUp(t *testing.T) {
	p := newPatient()
	p.hang()
	drained := protocol.TopicPartition{Topic: "refunds"}
	p.group.Commits = append(p.group.Commits, observe.Commit{TopicPartition: drained, Offset: line(0, 9000)})
	p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: drained, HighWatermark: line(9000, 9000), LastStable: 9000})
	require.Regexp(t, `"catchUpSeconds":"never".*stuck-partition`, encoded(t, p))
}

func TestAFirstPollOfTheWholeBacklogIsNoLateCommit(t *testing.T) {
	c := newClinic(0, 0)
	c.commits, c.produced, c.capacity, c.members[0].PollInterval = false, 400, 400, 90*second
	c.step()
	c.produced = 0
	for _, stage := range []struct {
		until time.Duration
		kinds []Kind
	}{{30 * second, nil}, {63 * second, []Kind{SlowFirstPoll}}, {93 * second, []Kind{LateCommits}}} {
		for c.now < stage.until {
			c.step()
		}
		require.Equal(t, stage.kinds, kindsOf(c.report(t.Context())), "after %v", c.now)
	}
}

func TestLateCommitsOfMoreThanOnePollAllowForTheFirst(t *testing.T) {
	c := newClinic(0, 0)
	c.commits, c.produced, c.capacity, c.members[0].PollInterval = false, 5000, 5000, 90*second
	c.step()
	for c.produced = 0; c.now < 30*second; {
		c.step()
	}
	report := c.report(t.Context())
	require.Equal(t, []Kind{LateCommits}, kindsOf(report))
	require.Contains(t, report.Findings[0].Advice, "first poll")
}

func TestANewGroupIsNotCaughtUpBeforeItsFirstCommit(t *testing.T) {
	c := newClinic(0, 0)
	for c.produced, c.capacity = 20, 2; c.now < 3*second; {
		c.step()
	}
	g := c.report(t.Context()).Groups[0]
	require.EqualValues(t, 600, *g.Lag)
	require.True(t, math.IsNaN(float64(g.CatchUp)), g.CatchUp)
}

func TestANewGroupThatCommitsLittleIsNotCaughtUp(t *testing.T) {
	c := newClinic(0, second)
	for c.produced, c.capacity = 20, 2; c.now < 3*second; {
		c.step()
	}
	g := c.report(t.Context()).Groups[0]
	require.Positive(t, *g.ConsumeRate)
	require.NotZero(t, g.CatchUp)
}
