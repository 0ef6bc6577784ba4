package events

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// testNode is a recorder with its file and its peers.
type testNode struct {
	*Recorder
	mutex sync.Mutex
	file  []byte
	peers []Peer
}

func newTestNode(t *testing.T, id int32, file []byte, peers ...Peer) *testNode {
	n := &testNode{file: file, peers: peers}
	n.Recorder = New(Options{
		NodeID: id, Logger: zerolog.Nop(), Redact: func(err error) error { return err }, Peers: func() []Peer { return n.peers },
		Load: func() ([]byte, error) { return n.saved(), nil },
		Save: func(content []byte) error {
			n.mutex.Lock()
			defer n.mutex.Unlock()
			n.file = content
			return nil
		},
	})
	t.Cleanup(n.Close)
	return n
}

func (n *testNode) saved() []byte {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.file
}

func (n *testNode) asPeer() Peer {
	return Peer{ID: n.options.NodeID, Ask: func(_ context.Context, question []byte) ([]byte, error) { return n.Answer(question) }}
}

func pass(duration time.Duration) {
	time.Sleep(duration) // on the bubble's clock
	synctest.Wait()
}

func denied(principal, topic string) Event {
	return Denial(Actor{Principal: principal, Address: "10.0.0.1"}, kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTopic, topic)
}

func counts(events []Event) (counts []int) {
	for _, event := range events {
		counts = append(counts, event.Count)
	}
	return counts
}

func TestASteadyRepeaterCostsOneEventInEachPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1, nil)
		for range 2 {
			for range 10 {
				n.Record(denied("User:a", "t"))
			}
			pass(limitPeriod)
		}
		require.Equal(t, []int{0, 9, 10}, counts(n.kept(Filter{})))
		pass(limitPeriod)
		require.Empty(t, n.limiters[denials].tallies)
		require.Nil(t, n.periodTimer)
		n.Record(denied("User:a", "t"))
		require.Equal(t, []int{0, 9, 10, 0}, counts(n.kept(Filter{})))
	})
}

func TestAFloodIsCountedInBoundedMemoryAndHidesNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1, nil)
		for i := range 5000 {
			n.Record(denied("User:noisy", fmt.Sprint(i)))
		}
		n.Record(denied("User:quiet", "payroll"))
		require.Len(t, n.kept(Filter{Resource: "payroll"}), 1)
		for i := range 5000 {
			n.Record(denied(fmt.Sprint("User:", i), "t"))
		}
		require.LessOrEqual(t, len(n.limiters[denials].tallies), limits[denials].total+1)
		pass(limitPeriod)
		total := 0
		for _, count := range counts(n.kept(Filter{})) {
			total += max(count, 1)
		}
		require.Equal(t, 10_001, total)
	})
}

func TestAFloodPushesOutOnlyItsOwnClass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1, nil)
		n.Record(Event{Kind: TopicDeleted, Resource: "topic:orders"})
		long := strings.Repeat("x", 1<<20)
		for round := range 20 {
			for i := range 50 {
				for _, kind := range []Kind{AccessDenied, ISRShrank, OffsetsReset, ReassignmentStarted} {
					n.Record(Event{Kind: kind, Resource: fmt.Sprint(round, ":", i), Actor: Actor{Principal: fmt.Sprint(i), ClientID: long}, Details: Details{"reason": long}})
				}
			}
			pass(limitPeriod)
		}
		require.Equal(t, TopicDeleted, n.kept(Filter{})[0].Kind)
		require.Empty(t, n.kept(Filter{Resource: "0:"}))
		require.Len(t, n.kept(Filter{Resource: "19:49"}), 4)
		require.Less(t, len(n.saved()), 1100<<10)
	})
}

func TestTheThrottlesOfALargeBalancePushOutNoOtherChange(t *testing.T) {
	n := newTestNode(t, 1, nil)
	n.Record(Event{Kind: SettingChanged, Resource: "topic:orders", Details: Details{"key": "retention.ms"}})
	for i := range 1500 {
		n.Record(Event{Kind: SettingChanged, Resource: fmt.Sprint("topic:", i), Details: Details{"key": "leader.replication.throttled.replicas", "new": strings.Repeat("1:2,", 250)}})
	}
	require.Len(t, n.kept(Filter{Resource: "orders"}), 1)
}

func TestManyConsumersThatCommitHideNoReset(t *testing.T) {
	n := newTestNode(t, 1, nil)
	for i := range 600 {
		n.Record(Event{Kind: OffsetsCommitted, Resource: fmt.Sprint("group:", i), Actor: Actor{Address: fmt.Sprint(i)}})
	}
	n.Record(Event{Kind: OffsetsReset, Resource: "group:billing"})
	require.Len(t, n.kept(Filter{Resource: "billing"}), 1)
}

func TestConsumersThatKeepCommittingPushOutNoReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(t, 1, nil)
		n.Record(Event{Kind: OffsetsReset, Resource: "group:billing"})
		for range 20 {
			for i := range 20 * 10 {
				n.Record(Event{Kind: OffsetsReset, Resource: fmt.Sprint("group:", i%20), Details: Details{"changes": strings.Repeat("x", 900)}})
			}
			pass(limitPeriod)
		}
		require.Len(t, n.kept(Filter{Resource: "billing"}), 1)
	})
}

func TestEventsReachTheFileAndThePeersWithoutAGracefulStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer := newTestNode(t, 2, nil)
		n := newTestNode(t, 1, nil, peer.asPeer())
		for _, name := range []string{"topic:a", "topic:b"} {
			n.Record(Event{Kind: TopicCreated, Resource: name, Details: Details{"partitions": "1"}})
			pass(copyDelay)
		}
		n.Interrupt()
		want := n.kept(Filter{})
		require.Len(t, want, 2)
		require.Equal(t, want, peer.kept(Filter{}))
		require.Equal(t, want, newTestNode(t, 1, n.saved()).kept(Filter{}))
	})
}

func TestGatherMergesInTimeOrderAndNamesSilentNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := newTestNode(t, 2, nil)
		hung := Peer{ID: 3, Fenced: true, Ask: func(ctx context.Context, _ []byte) ([]byte, error) {
			<-ctx.Done()
			return nil, errors.New("no answer")
		}}
		n := newTestNode(t, 1, nil, other.asPeer(), hung)
		for i, recorder := range []*testNode{n, other, n} {
			recorder.Record(Event{Kind: TopicCreated, Resource: fmt.Sprint("topic:", i)})
			pass(copyDelay)
		}
		report := n.Gather(t.Context(), Filter{Limit: 2})
		require.Equal(t, []string{"topic.created topic:1", "topic.created topic:2"}, summaries(report.Events))
		require.True(t, report.More)
		require.Equal(t, []Unanswered{{3, "no answer"}}, report.Unanswered)

		between := n.Gather(t.Context(), Filter{Since: report.Events[0].Time, Until: report.Events[1].Time})
		require.Equal(t, report.Events[:1], between.Events)
	})
}

func TestADamagedFileOrQuestionLosesNothingNew(t *testing.T) {
	n := newTestNode(t, 1, []byte(`[{"time":`))
	n.Record(Event{Kind: TopicCreated, Resource: "topic:\xff"})
	_, err := n.Answer([]byte("nonsense"))
	require.Error(t, err)
	_, err = n.Answer([]byte(`{"Keep":[{"time":"9999-01-01T00:00:00Z","kind":"topic.deleted"}]}`))
	require.NoError(t, err)
	n.Close()
	require.Equal(t, []string{"topic.created topic:\uFFFD"}, summaries(newTestNode(t, 1, n.saved()).kept(Filter{})))
}

func TestEveryKindIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/events.md")
	require.NoError(t, err)
	for _, kind := range Kinds() {
		require.True(t, strings.Contains(string(page), "`"+string(kind)+"`"), kind)
	}
}
