package groups_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// thread is a member of a streams group, whose one subtopology reads "t" and has the changelog "log".
type thread struct {
	*fixture
	request kmsg.StreamsGroupHeartbeatRequest
	// given is what it was last told, and owned what it has made of that.
	given, owned []task.Task
	last         *kmsg.StreamsGroupHeartbeatResponse
}

func runStreams(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.SetTopic("log", 4)
		f.broker.Set("streams.initial.rebalance.delay.ms", "0")
		f.broker.Set("streams.assignment.interval.ms", "0")
		f.broker.Set("streams.session.timeout.ms", "10000")
		test(f)
	})
}

func (f *fixture) thread(id, process string) *thread {
	return &thread{fixture: f, request: kmsg.StreamsGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: id, ProcessID: &process, RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
		UserEndpoint: &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: process, Port: 80},
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"t"}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "log"}}},
		}},
	}}
}

// send sends a heartbeat, and does not read the response.
func (m *thread) send() (*kmsg.StreamsGroupHeartbeatResponse, error) {
	request, lists := m.request, task.List(m.owned)
	request.ActiveTasks, request.StandbyTasks, request.WarmupTasks = lists[task.Active], lists[task.Standby], lists[task.Warmup]
	if request.MemberEpoch != 0 {
		request.Topology = nil
	}
	response, _, err := m.StreamsGroupHeartbeat(m.Context(), client, &request)
	return response, err
}

func (m *thread) hear(response *kmsg.StreamsGroupHeartbeatResponse) {
	m.last, m.request.MemberEpoch, m.request.EndpointInformationEpoch = response, response.MemberEpoch, response.EndpointInformationEpoch
	if response.ActiveTasks != nil {
		m.given = task.Lists{response.ActiveTasks, response.StandbyTasks, response.WarmupTasks}.Tasks()
	}
}

// beat sends a heartbeat, acts on it at once, and returns the member's tasks as in "a0 a1 s2".
func (m *thread) beat() string {
	m.Helper()
	response, err := m.send()
	require.NoError(m, err)
	m.hear(response)
	m.owned = m.given
	var words []string
	for _, t := range m.owned {
		words = append(words, fmt.Sprintf("%c%d", "asw"[t.Role], t.Partition))
	}
	return strings.Join(words, " ")
}

func (m *thread) leave() {
	m.request.MemberEpoch = -1
	m.beat()
}

func settleThreads(threads ...*thread) {
	for range 4 {
		for _, m := range threads {
			m.beat()
		}
	}
}

func (f *fixture) describeStreams() kmsg.StreamsGroupDescribeResponseGroup {
	described, err := f.DescribeStreamsGroup(f.Context(), group, true)
	require.NoError(f, err)
	return described
}

func TestStreamsGroupIsTheSameAfterAFailover(t *testing.T) {
	runStreams(t, func(f *fixture) {
		f.broker.Set("streams.num.standby.replicas", "1")
		a, b := f.thread("a", "p"), f.thread("b", "q")
		b.request.InstanceID, b.request.RackID = new("i"), new("r")
		b.request.ClientTags = []kmsg.StreamsGroupHeartbeatRequestClientTag{{Key: "zone", Value: "east"}}
		a.beat()
		b.beat()
		assert.Equal(f, "a0 a1 s2 s3", a.beat())
		before := f.describeStreams()

		f.failOver()
		assert.Equal(f, before, f.describeStreams())
		assert.Equal(f, "s0 s1", b.beat(), "a has not said that it gave the others up")
		assert.Len(f, b.last.PartitionsByUserEndpoint, 2)
		a.beat()
		assert.Equal(f, "a2 a3 s0 s1", b.beat())
		assert.Equal(f, before.Epoch, f.describeStreams().Epoch)
	})
}

func TestWarmupStaysOpenUntilItHasCaughtUpAndItsTaskIsReleased(t *testing.T) {
	runStreams(t, func(f *fixture) {
		f.broker.Set("streams.num.standby.replicas", "1")
		f.broker.SetTopic("t", 2)
		f.broker.SetTopic("log", 2)
		a, b := f.thread("a", "p"), f.thread("b", "q")
		f.broker.Set("streams.num.warmup.replicas", "1")
		settleThreads(a, b)
		assert.Equal(f, "s0 w1", b.beat())

		b.request.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: "0", Partition: 1, Offset: 1}}
		b.request.TaskEndOffsets = []kmsg.TaskOffset{{SubtopologyID: "0", Partition: 1, Offset: 10_002}}
		settleThreads(a, b)
		assert.Equal(f, "s0 w1", b.beat(), "it is one record too far behind")
		b.request.TaskOffsets[0].Offset++
		assert.Equal(f, "s0 w1", b.beat())
		assert.Equal(f, "a0 s1", a.beat())
		assert.Equal(f, "s0 w1", b.beat())
		a.beat()
		assert.Equal(f, "a1 s0", b.beat())
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.WarmedUp}, f.causes())
	})
}

func TestEmptyStreamsGroupWaitsForMoreMembers(t *testing.T) {
	runStreams(t, func(f *fixture) {
		f.broker.Set("streams.initial.rebalance.delay.ms", "3000")
		a, b := f.thread("a", "p"), f.thread("b", "q")
		assert.Empty(f, a.beat())
		assert.EqualValues(f, protocol.StreamsAssignmentDelayed, a.last.Status[0].StatusCode)
		pass(2 * time.Second)
		assert.Empty(f, b.beat())
		pass(time.Second)
		assert.Equal(f, "streams Reconciling", f.listing())
		assert.Equal(f, []string{"a0 a2", "a1 a3"}, []string{a.beat(), b.beat()})
	})
}

func TestStreamsMemberThatIsSilentOrDoesNotRevokeIsEvicted(t *testing.T) {
	runStreams(t, func(f *fixture) {
		a, b := f.thread("a", "p"), f.thread("b", "q")
		a.request.RebalanceTimeoutMillis = 5000
		a.beat()
		b.beat()
		a.beat()
		pass(5 * time.Second)
		assert.Equal(f, "a0 a1 a2 a3", b.beat())
		require.NoError(f, f.commitAs("b", b.request.MemberEpoch, 0))
		pass(sessionTimeout)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.PollInterval, rebalance.SessionTimeout}, f.causes())
		assert.Equal(f, "streams Empty", f.listing())
		pass(retention + retentionCheck)
		f.failOver()
		assert.Empty(f, f.listing())
	})
}

func TestForcedRebalanceTakesEveryTaskAwayOnce(t *testing.T) {
	runStreams(t, func(f *fixture) {
		a := f.thread("a", "p")
		a.beat()
		require.NoError(f, f.ForceRebalance(f.Context(), group))
		// As in Kafka, a task that returns to the member that gave it up takes a heartbeat longer.
		assert.Equal(f, []string{"", "", "a0 a1 a2 a3"}, []string{a.beat(), a.beat(), a.beat()})
	})
}

func TestWhatStreamsMembersSendCountsAgainstTheMemoryLimit(t *testing.T) {
	runStreams(t, func(f *fixture) {
		f.broker.Set("klamm.max.group.member.bytes", "20000")
		f.broker.Set("group.streams.topology.description.plugin.class", "any")
		large := strings.Repeat("x", 20_000)
		for _, inflate := range []func(*kmsg.StreamsGroupHeartbeatRequest){
			func(r *kmsg.StreamsGroupHeartbeatRequest) {
				r.Topology.Subtopologies[0].StateChangelogTopics[0].Configs = []kmsg.TopicInfoConfig{{Value: large}}
			},
			func(r *kmsg.StreamsGroupHeartbeatRequest) { r.ProcessID = &large },
			func(r *kmsg.StreamsGroupHeartbeatRequest) { r.UserEndpoint.Host = large },
			func(r *kmsg.StreamsGroupHeartbeatRequest) {
				r.ClientTags = []kmsg.StreamsGroupHeartbeatRequestClientTag{{Value: large}}
			},
			func(r *kmsg.StreamsGroupHeartbeatRequest) {
				for partition := range int32(300) {
					r.TaskOffsets = append(r.TaskOffsets, kmsg.TaskOffset{Partition: partition})
				}
			},
		} {
			m := f.thread("a", "p")
			inflate(&m.request)
			_, err := m.send()
			require.ErrorIs(f, err, kerr.GroupMaxSizeReached)
		}

		for range 50 { // which would fill the limit if anything stayed behind
			m := f.thread("a", "p")
			m.request.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: large[:255]}, {SubtopologyID: large[:254]}}
			m.beat()
			update := &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{Group: group, MemberID: "a"}
			update.TopologyDescription.Subtopologies = []kmsg.TopologyDescriptionSubtopology{{SubtopologyID: large}}
			require.ErrorIs(f, f.UpdateStreamsTopologyDescription(f.Context(), update), kerr.StreamsTopologyDescriptionUpdateFailed)
			update.TopologyDescription.Subtopologies[0].SubtopologyID = large[:1000]
			require.NoError(f, f.UpdateStreamsTopologyDescription(f.Context(), update))
			m.leave()
		}
	})
}

// Members come and go, act late and lose responses, while the coordinator moves.
func TestNoTaskRunsTwiceAndStreamsGroupSettles(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			runStreams(t, func(f *fixture) {
				random := rand.New(rand.NewPCG(seed, 0))
				f.broker.Set("streams.num.standby.replicas", fmt.Sprint(seed%3))
				var threads []*thread
				for step := range 150 {
					switch i, action := random.IntN(max(len(threads), 1)), random.IntN(30); {
					case len(threads) == 0 || action < 2:
						threads = append(threads, f.thread(fmt.Sprint(step), fmt.Sprint(random.IntN(3))))
						threads[len(threads)-1].beat()
					case action == 2 && len(threads) > 1:
						threads[i].leave()
						threads = slices.Delete(threads, i, i+1)
					case action == 3:
						f.failOver()
					default:
						threads[i].beatUnreliably(random)
					}
					requireNoClash(f, threads)
				}
				for _, m := range threads {
					m.beatUnreliably(nil)
				}
				settleThreads(threads...)
				requireNoClash(f, threads)
				require.Equal(f, "streams Stable", f.listing())
				running := 0
				for _, m := range threads {
					running += strings.Count(m.beat(), "a")
				}
				require.Equal(f, 4, running)
			})
		})
	}
}

// beatUnreliably may lose the response, or put off giving up tasks. With no source of chance it does neither.
func (m *thread) beatUnreliably(random *rand.Rand) {
	response, err := m.send()
	switch {
	case err != nil:
		require.ErrorIs(m, err, kerr.FencedMemberEpoch)
		m.request.MemberEpoch, m.owned = 0, nil
		m.beat()
	case random == nil || random.IntN(3) == 0:
		m.hear(response)
		m.owned = m.given
	case random.IntN(2) == 0:
		if m.hear(response); !slices.ContainsFunc(m.owned, func(t task.Task) bool { return !slices.Contains(m.given, t) }) {
			m.owned = m.given
		}
	}
}

func requireNoClash(f *fixture, threads []*thread) {
	f.Helper()
	seen := map[string]bool{}
	for _, m := range threads {
		for _, t := range m.owned {
			places := []string{fmt.Sprint(t.Partition, " in process ", *m.request.ProcessID)}
			if t.Role == task.Active {
				places = append(places, fmt.Sprint(t.Partition, " active"))
			}
			for _, place := range places {
				require.False(f, seen[place], "two members have task %s", place)
				seen[place] = true
			}
		}
	}
}
