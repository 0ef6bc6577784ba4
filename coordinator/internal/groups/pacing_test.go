package groups_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/internal/shardtest"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/sharestate"
)

const usualInterval = 5 * time.Second

type soundStates struct{}

func (soundStates) Do(_ context.Context, commands []sharestate.Command) []sharestate.Result {
	return make([]sharestate.Result, len(commands))
}

// runPaced has Kafka's default intervals, and a place for the state of share groups.
func runPaced(t *testing.T, test func(f *fixture)) {
	run(t, func(f *fixture) {
		for _, kind := range []string{"consumer", "share"} {
			f.broker.Set(kind+".assignment.interval.ms", "1000")
			f.broker.Set(kind+".heartbeat.interval.ms", fmt.Sprint(usualInterval.Milliseconds()))
		}
		f.Coordinator = coordinator.New(coordinator.Options{Broker: f.broker, Shares: soundStates{}})
		defer f.Close()
		f.lead(shardtest.NewLog())
		test(f)
	})
}

// expect sends a heartbeat, checks how many partitions it brings and when the
// next is due, and waits for that unless it is the usual interval.
func (m *modernMember) expect(partitions int, interval time.Duration) {
	m.f.Helper()
	response, err := m.send()
	require.NoError(m.f, err)
	m.request.MemberEpoch, m.owned = response.MemberEpoch, partitionsOf(response)
	require.Len(m.f, m.owned, partitions)
	require.EqualValues(m.f, interval.Milliseconds(), response.HeartbeatIntervalMillis)
	if interval < usualInterval {
		pass(interval)
	}
}

func TestLoneConsumerHasItsPartitionsAtOnce(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		began := time.Now()
		f.modern("a").expect(4, usualInterval)
		assert.Zero(f, time.Since(began))
	})
}

func TestNamedTopicComesBeforeThoseOfAPattern(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		f.broker.SetTopic("u-1", 2)
		a := f.modern("a")
		a.request.SubscribedTopicRegex = new("u-.*")
		a.expect(4, time.Second)
		a.expect(6, usualInterval)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Subscription}, f.causes())
	})
}

func TestPatternAloneTakesOneShortHeartbeat(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		f.broker.SetTopic("u-1", 2)
		a := f.modern("a")
		a.request.SubscribedTopicNames, a.request.SubscribedTopicRegex = nil, new("u-.*")
		a.expect(0, 100*time.Millisecond)
		a.expect(2, usualInterval)
		assert.Equal(f, []rebalance.Cause{rebalance.Join}, f.causes())

		pass(usualInterval)
		a.request.SubscribedTopicRegex = new("t")
		a.expect(0, time.Second)
		a.expect(4, usualInterval)
	})
}

func TestJoinerIsToldToCallWhenTheAssignorMayRun(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		f.broker.SetTopic("u", 2)
		f.modern("a").expect(4, usualInterval)
		pass(300 * time.Millisecond)
		b := f.modern("b")
		b.request.SubscribedTopicNames = []string{"u"}
		b.expect(0, 700*time.Millisecond)
		b.expect(2, usualInterval)
	})
}

func TestChangeOfSubscriptionIsNotAnsweredWithinABurst(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		a, share := f.modern("a"), &kmsg.ShareGroupHeartbeatRequest{GroupID: "share", MemberID: "s"}
		// The consumer holds partitions, and the share member has none yet.
		for delay, beat := range map[time.Duration]func(topics ...string) error{
			250 * time.Millisecond: func(topics ...string) error {
				a.request.SubscribedTopicNames = topics
				return a.beat()
			},
			25 * time.Millisecond: func(topics ...string) error {
				share.SubscribedTopicNames = topics
				response, err := f.ShareGroupHeartbeat(f.Context(), client, share)
				if err == nil {
					share.MemberEpoch = response.MemberEpoch
				}
				return err
			},
		} {
			require.NoError(f, now(f, background(func() error { return beat("t") })))
			changed := background(func() error { return beat("u") })
			pass(delay - time.Millisecond)
			assert.Empty(f, changed)
			pass(time.Millisecond)
			require.NoError(f, now(f, changed))
			require.NoError(f, now(f, background(func() error { return beat("u") })))
		}
	})
}

// firstShare plays a share consumer that keeps to the intervals, and returns the
// size of its first assignment that is not empty.
func (f *fixture) firstShare(id string) int {
	request := &kmsg.ShareGroupHeartbeatRequest{GroupID: group, MemberID: id, SubscribedTopicNames: []string{"t"}}
	for range 20 {
		response, err := f.ShareGroupHeartbeat(f.Context(), client, request)
		if !assert.NoError(f, err) {
			break
		}
		if topics := response.Assignment.TopicPartitions; len(topics) > 0 {
			assert.EqualValues(f, usualInterval.Milliseconds(), response.HeartbeatIntervalMillis)
			return len(topics[0].Partitions)
		}
		request.MemberEpoch = response.MemberEpoch
		time.Sleep(time.Duration(response.HeartbeatIntervalMillis) * time.Millisecond)
	}
	return 0
}

func TestMembersThatStartAShareGroupTogetherDivideItsPartitions(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for _, c := range []struct {
		gap, done time.Duration
		shares    []int
	}{
		{0, 250 * ms, []int{4}},
		{20 * ms, 350 * ms, []int{2, 2}},
		{200 * ms, 850 * ms, []int{1, 1, 1, 1}},
	} {
		runPaced(t, func(f *fixture) {
			began, shares := time.Now(), make([]int, len(c.shares))
			var members sync.WaitGroup
			for i := range shares {
				members.Go(func() {
					time.Sleep(time.Duration(i) * c.gap)
					shares[i] = f.firstShare(fmt.Sprint("m", i))
				})
			}
			members.Wait()
			assert.Equal(f, c.shares, shares)
			assert.Equal(f, c.done, time.Since(began))
		})
	}
}

func TestEndlessJoinsDoNotKeepAShareGroupWaiting(t *testing.T) {
	t.Parallel()
	runPaced(t, func(f *fixture) {
		first := background(func() int { return f.firstShare("first") })
		for i := range 6 {
			pass(150 * time.Millisecond)
			_, err := f.ShareGroupHeartbeat(f.Context(), client, &kmsg.ShareGroupHeartbeatRequest{GroupID: group, MemberID: fmt.Sprint(i), SubscribedTopicNames: []string{"t"}})
			require.NoError(f, err)
		}
		pass(100 * time.Millisecond)
		assert.Positive(f, now(f, first))
	})
}
