package delivery

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/coordinator/sharestate"
)

func init() { _ = flag.Set("rapid.seed", "932") }

var (
	usual = Limits{Deliveries: 5, Locks: 100, LockDuration: time.Minute, MayRenew: true}
	noon  = time.Unix(43200, 0)
)

type logBatch struct {
	first, last int64
	aborted     bool
}

func acquire(w *Window, log []logBatch, ask Ask, limits Limits, now time.Time) []Grant {
	claim := w.Claim(ask, limits, now)
	for _, b := range log {
		claim.Offer(b.first, b.last, b.aborted)
	}
	grants, _ := claim.Finish()
	return grants
}

func say(verdict int8, first, last int64) []Acknowledgement {
	return []Acknowledgement{{first, last, []int8{verdict}}}
}

func fresh() *Window { return Restore(sharestate.Progress{}) }

func TestGrantsEndWithTheBatchThatFillsThem(t *testing.T) {
	log := []logBatch{{0, 2, false}, {3, 5, false}, {6, 8, false}, {9, 11, false}}
	assert.Equal(t, []Grant{{0, 5, 1}, {6, 8, 1}}, acquire(fresh(), log, Ask{Member: "a", MaxRecords: 7, BatchSize: 4}, usual, noon))
	assert.Equal(t, []Grant{{0, 6, 1}}, acquire(fresh(), log, Ask{Member: "a", MaxRecords: 7, BatchSize: 4, Strict: true}, usual, noon))
}

func TestTheOldestUnfinishedRecordHoldsTheWindow(t *testing.T) {
	w, log, ask := fresh(), []logBatch{{0, 999, false}}, Ask{Member: "a", MaxRecords: 500, Strict: true}
	require.Equal(t, []Grant{{0, 99, 1}}, acquire(w, log, ask, usual, noon))
	require.NoError(t, w.Acknowledge("a", say(Accept, 1, 99), usual, noon))
	assert.Empty(t, acquire(w, log, ask, usual, noon))
	require.NoError(t, w.Acknowledge("a", say(Release, 0, 0), usual, noon))
	assert.Equal(t, []Grant{{0, 0, 2}}, acquire(w, log, ask, usual, noon))
	require.NoError(t, w.Acknowledge("a", say(Reject, 0, 0), usual, noon))
	assert.Equal(t, []Grant{{100, 199, 1}}, acquire(w, log, ask, usual, noon))
}

func TestALongGapDoesNotCountAgainstTheLocks(t *testing.T) {
	const far = 1 << 40
	log := []logBatch{{0, 9, true}, {far, far + 1, false}}
	assert.Equal(t, []Grant{{far, far + 1, 1}}, acquire(fresh(), log, Ask{Member: "a", MaxRecords: 10, Strict: true}, usual, noon))
}

func TestARecordThatKillsItsConsumersIsArchivedAlone(t *testing.T) {
	const poison = 5
	w, log, accepted := fresh(), []logBatch{{0, 15, false}}, int64(0)
	for w.Start() < 16 {
		grants := acquire(w, log, Ask{Member: "a", MaxRecords: 100}, usual, noon)
		require.Len(t, grants, 1)
		if g := grants[0]; g.First <= poison && poison <= g.Last {
			w.ReleaseAll("a", usual)
		} else {
			require.NoError(t, w.Acknowledge("a", say(Accept, g.First, g.Last), usual, noon))
			accepted += g.Last - g.First + 1
		}
	}
	assert.EqualValues(t, 15, accepted)
}

func TestRenewalPutsExpiryOff(t *testing.T) {
	w := fresh()
	acquire(w, []logBatch{{0, 1, false}}, Ask{Member: "a", MaxRecords: 2}, usual, noon)
	require.ErrorIs(t, w.Acknowledge("a", say(Renew, 1, 1), Limits{}, noon), kerr.InvalidRecordState)
	require.NoError(t, w.Acknowledge("a", say(Renew, 1, 1), usual, noon.Add(time.Second)))
	w.Expire(usual, noon.Add(time.Minute))
	assert.ErrorIs(t, w.Acknowledge("a", say(Accept, 0, 1), usual, noon), kerr.InvalidRecordState)
	assert.NoError(t, w.Acknowledge("a", say(Accept, 1, 1), usual, noon))
}

// model follows each offset on its own, as members and the store see it.
type model struct {
	*Window
	limits   Limits
	log      []logBatch
	now      time.Time
	logStart int64
	records  map[int64]*modelRecord
	saved    map[int64]sharestate.Batch
}

type modelRecord struct {
	holder     string
	deadline   time.Time
	deliveries int16
	done       bool
}

func drawModel(t *rapid.T) *model {
	m := &model{Window: fresh(), now: noon, records: map[int64]*modelRecord{}, saved: map[int64]sharestate.Batch{}}
	m.limits = Limits{
		Deliveries: rapid.Int16Range(2, 6).Draw(t, "limit"), Locks: rapid.Int64Range(1, 30).Draw(t, "locks"),
		LockDuration: 3 * time.Second, MayRenew: true, DeadLetters: rapid.Bool().Draw(t, "dead letters"),
	}
	var next int64
	for range rapid.IntRange(1, 12).Draw(t, "batches") {
		first := next + rapid.SampledFrom([]int64{0, 0, 0, 2, 50}).Draw(t, "gap")
		b := logBatch{first, first + rapid.Int64Range(0, 7).Draw(t, "size"), rapid.IntRange(0, 5).Draw(t, "aborted") == 5}
		m.log, next = append(m.log, b), b.last+1
		for offset := b.first; offset <= b.last && !b.aborted; offset++ {
			m.records[offset] = &modelRecord{}
		}
	}
	return m
}

func (m *model) acquire(t *rapid.T, ask Ask) (count int64) {
	for _, g := range acquire(m.Window, m.log, ask, m.limits, m.now) {
		for offset := g.First; offset <= g.Last; offset++ {
			r := m.records[offset]
			require.True(t, r != nil && r.holder == "" && !r.done && offset >= m.logStart, "offset %d is not there to be had", offset)
			r.holder, r.deadline, r.deliveries = ask.Member, m.now.Add(m.limits.LockDuration), r.deliveries+1
			require.Equal(t, r.deliveries, g.Deliveries)
			count++
		}
	}
	if ask.Strict {
		require.LessOrEqual(t, count, ask.MaxRecords)
	}
	return count
}

func (m *model) release(due func(*modelRecord) bool) {
	for _, r := range m.records {
		if r.holder != "" && due(r) {
			r.holder, r.done = "", r.deliveries >= m.limits.Deliveries
		}
	}
}

func (m *model) acknowledge(t *rapid.T, member string, a Acknowledgement) {
	held := true
	for offset := max(a.First, m.Start()); offset <= a.Last; offset++ {
		held = held && m.records[offset] != nil && m.records[offset].holder == member
	}
	start := m.Start()
	require.Equal(t, held, m.Acknowledge(member, []Acknowledgement{a}, m.limits, m.now) == nil)
	for offset := max(a.First, start); held && offset <= a.Last; offset++ {
		switch r := m.records[offset]; a.Verdicts[offset-a.First] {
		case Renew:
			r.deadline = m.now.Add(m.limits.LockDuration)
		case Release:
			m.release(func(other *modelRecord) bool { return other == r })
		default:
			r.holder, r.done = "", true
		}
	}
}

// failOver saves, and goes on from what was saved.
func (m *model) failOver() {
	changes, _ := m.Changes()
	for _, b := range changes.Batches {
		for offset := b.FirstOffset; offset <= b.LastOffset; offset++ {
			m.saved[offset] = sharestate.Batch{FirstOffset: offset, LastOffset: offset, DeliveryState: b.DeliveryState, DeliveryCount: b.DeliveryCount}
		}
	}
	restored := sharestate.Progress{StartOffset: changes.StartOffset}
	for offset := range m.end {
		if b, ok := m.saved[offset]; ok {
			restored.Batches = append(restored.Batches, b)
		}
	}
	m.Window = Restore(restored)
	for _, r := range m.records {
		if r.holder != "" {
			r.holder, r.deliveries = "", r.deliveries-1
		}
	}
}

func (m *model) archive() (archived bool) {
	letters, ok := m.DeadLetters()
	if ok {
		m.Archive(letters)
	}
	return ok
}

func TestEveryRecordIsHeldByOneMemberAtATimeAndNoneIsSkipped(t *testing.T) {
	member := rapid.SampledFrom([]string{"a", "b"})
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				m.acquire(t, Ask{member.Draw(t, "member"), rapid.Int64Range(1, 12).Draw(t, "max"), rapid.Bool().Draw(t, "strict"), 3})
			},
			"acknowledge": func(t *rapid.T) {
				first := m.Start() + rapid.Int64Range(-1, 8).Draw(t, "first")
				verdicts := rapid.SliceOfN(rapid.Int8Range(Gap, Renew), 1, 4).Draw(t, "verdicts")
				m.acknowledge(t, member.Draw(t, "member"), Acknowledgement{max(first, 0), max(first, 0) + int64(len(verdicts)) - 1, verdicts})
			},
			"leave": func(t *rapid.T) {
				leaver := member.Draw(t, "member")
				m.ReleaseAll(leaver, m.limits)
				m.release(func(r *modelRecord) bool { return r.holder == leaver })
			},
			"tick": func(*rapid.T) {
				m.now = m.now.Add(time.Second)
				m.Expire(m.limits, m.now)
				m.release(func(r *modelRecord) bool { return !r.deadline.After(m.now) })
			},
			"delete": func(t *rapid.T) {
				m.logStart += rapid.Int64Range(0, 2).Draw(t, "deleted")
				m.SkipTo(m.logStart)
			},
			"fail over": func(*rapid.T) { m.failOver() },
			"archive":   func(*rapid.T) { m.archive() },
			"": func(t *rapid.T) {
				for offset, r := range m.records {
					if offset < m.Start() && offset >= m.logStart && !r.done {
						t.Fatalf("offset %d was skipped", offset)
					}
				}
			},
		})

		// From wherever that led, one diligent member gets to the end.
		m.failOver()
		for m.archive() || m.acquire(t, Ask{Member: "z", MaxRecords: 5}) > 0 {
			for offset := m.Start(); offset < m.end; offset++ {
				if r := m.records[offset]; r != nil && r.holder == "z" {
					m.acknowledge(t, "z", say(Accept, offset, offset)[0])
				}
			}
		}
		for offset, r := range m.records {
			require.True(t, r.done || offset < m.logStart, "offset %d is never delivered", offset)
		}
	})
}
