package applications

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// shop feeds Shop.java, and works out what it must write.
type shop struct {
	topics
	opened time.Time
	counts map[string][]string // every step of each customer's count in each minute
	paid   []string
}

func openShop(t *testing.T) *shop {
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3, Settings: map[string]string{
		"group.streams.session.timeout.ms": "10000", "group.streams.min.session.timeout.ms": "10000",
		"group.streams.heartbeat.interval.ms": "1000", "group.streams.min.heartbeat.interval.ms": "1000",
		"group.streams.task.offset.interval.ms": "1000", "group.streams.min.task.offset.interval.ms": "1000",
	}})
	s := &shop{topics: topicsOf(t, cluster), opened: time.Now().Add(-6 * time.Hour), counts: map[string][]string{}}
	s.create(2, "orders", "payments", "counts", "paid")
	return s
}

// start runs an instance of the job.
func (s *shop) start(stateDir string, settings ...string) *rig.Process {
	return rig.Start(s.t, "the job", rig.Java(programs(s.t), append([]string{logWarnings, "Shop", s.cluster.Bootstrap(), stateDir}, settings...)...))
}

// sell writes orders, a second apart, and their payments.
func (s *shop) sell(count int) {
	var records []*kgo.Record
	for _, order := range numbered("order", len(s.paid), count) {
		customer := fmt.Sprint("customer-", len(s.paid)%7)
		at := s.opened.Add(time.Duration(len(s.paid)) * time.Second)
		records = append(records,
			&kgo.Record{Topic: "orders", Key: []byte(order), Value: []byte(customer), Timestamp: at},
			&kgo.Record{Topic: "payments", Key: []byte(order), Value: []byte(order), Timestamp: at.Add(5 * time.Second)})
		window := fmt.Sprint(customer, "@", at.Truncate(time.Minute).UnixMilli())
		s.counts[window] = append(s.counts[window], strconv.Itoa(len(s.counts[window])+1))
		s.paid = append(s.paid, order+" "+customer)
	}
	s.produce(records...)
}

// sellUntilInTransaction returns when the job has output that it has not committed.
func (s *shop) sellUntilInTransaction(job *rig.Process) {
	job.Await("an open transaction", func() bool {
		s.sell(5)
		producers, err := s.DescribeProducers(s.t.Context(), map[string]map[int32]struct{}{"paid": {0: {}, 1: {}}})
		if err != nil {
			return false
		}
		for _, producer := range producers.SortedProducers() {
			if producer.CurrentTxnStartOffset >= 0 {
				return true
			}
		}
		return false
	})
}

func (s *shop) awaitCommit(job *rig.Process) {
	job.Await("the job to commit all its input", func() bool { return s.caughtUp("shop", "orders", "payments") })
}

func TestStreamsCountsAreExactAfterTheJobAndABrokerAreKilled(t *testing.T) {
	t.Run("classic", func(t *testing.T) { killJobAndBroker(t, "session.timeout.ms=10000") })
	t.Run("streams", func(t *testing.T) { killJobAndBroker(t, "group.protocol=streams") })
}

func killJobAndBroker(t *testing.T, setting string) {
	s, state := openShop(t), t.TempDir()
	start := func() *rig.Process { return s.start(state, setting) }

	job := start()
	s.sell(500)
	s.awaitCommit(job)
	s.sellUntilInTransaction(job)
	job.Kill()

	job = start()
	s.sell(500)
	s.awaitCommit(job)
	victim := s.coordinator("shop")
	s.sellUntilInTransaction(job)
	victim.Kill()
	s.sell(500)
	s.awaitCommit(job)

	victim.Start()
	s.sell(500)
	s.awaitCommit(job)
	s.requireExact(job)
}

// requireExact holds the job's committed output against its input.
func (s *shop) requireExact(job *rig.Process) {
	t := s.t
	var counted []*kgo.Record
	job.Await("the counts", func() bool {
		counted = s.read("counts", kgo.ReadCommitted())
		return len(counted) >= len(s.paid)
	})

	counts := map[string][]string{}
	for _, record := range counted {
		counts[string(record.Key)] = append(counts[string(record.Key)], string(record.Value))
	}
	require.Equal(t, s.counts, counts)
	require.Equal(t, s.paid, sortedValues(s.read("paid", kgo.ReadCommitted())))
	t.Logf("%d orders in %d windows; %d more joins were written and aborted",
		len(s.paid), len(counts), len(s.read("paid", kgo.ReadUncommitted()))-len(s.paid))
}
