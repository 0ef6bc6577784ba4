package rules

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 400, "how many seeds to simulate")
)

const faultySteps = 1500

// TestSimulatedReplicasLoseNothingAndRecover runs three brokers under random
// faults: fetches that are late, lost or reordered, stale metadata, lost
// answers from the controller, wrongful fencing, and crashes that lose data.
// Every acks=all write that commits must be on the disk of each electable replica.
func TestSimulatedReplicasLoseNothingAndRecover(t *testing.T) {
	var committed, elections int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s := newSimulation(seed)
		require.NoError(t, s.run(), "replay with -seed %d -seeds 1", seed)
		committed, elections = committed+len(s.committed), elections+int(s.controller.image().LeaderEpoch)
	}
	t.Logf("%d records committed across %d elections", committed, elections)
	require.Greater(t, committed, 10*int(*seeds), "the faults should leave room for progress")
}

type simulation struct {
	random     *rand.Rand
	now        time.Time
	limits     Limits
	controller modelController
	brokers    [brokerCount]modelBroker
	inFlight   []*exchange
	written    int
	// committed is all that any replica has ever had below its high watermark.
	committed []entry
}

func newSimulation(seed uint64) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(0, 0)}
	s.limits = Limits{MinISR: 1 + s.random.IntN(brokerCount), MaxLag: time.Second}
	all := []int32{0, 1, 2}
	s.controller = modelController{minISR: s.limits.MinISR, history: []image{{Assignment: Assignment{Replicas: all, ISR: all}}}}
	for id := range s.brokers {
		b := &s.brokers[id]
		b.ID, b.up = int32(id), true
		s.catchUp(b)
	}
	return s
}

func (s *simulation) run() error {
	for step := range faultySteps {
		s.step(&s.brokers[s.random.IntN(brokerCount)])
		if err := s.checkSafety(); err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
	}
	return s.heal()
}

func (s *simulation) step(b *modelBroker) {
	switch n := s.random.IntN(250); {
	case n >= 200:
		b.sync(1+s.random.Int64N(8), s.now)
	case n < 30:
		s.write(b)
	case n < 65:
		if x := b.request(); x != nil {
			s.inFlight = append(s.inFlight, x)
		}
	case n < 140:
		s.deliver()
	case n < 160:
		if next := b.seen + 1 + s.random.IntN(2); b.up && next < len(s.controller.history) {
			b.learn(next, s.controller.history[next], s.limits, s.now)
		} else {
			s.catchUp(b)
		}
	case n < 172:
		s.propose(b, s.random.IntN(4) == 0)
	case n < 182:
		s.tick(b, time.Duration(s.random.IntN(500))*time.Millisecond)
	case n < 184:
		s.controller.moveLeader(b.ID)
	case n < 186:
		s.controller.setFenced(b.ID, true)
	case n < 187:
		b.up, b.leader, b.proposal = false, nil, nil
	case !b.up:
		s.restart(b, s.random.IntN(2) == 0)
	case s.controller.image().fenced[b.ID]:
		s.controller.setFenced(b.ID, false)
	}
}

func (s *simulation) write(b *modelBroker) {
	if b.leader != nil {
		s.written++
		acksAll := s.random.IntN(3) > 0
		if b.log.append(entry{b.image.LeaderEpoch, s.written, acksAll}); acksAll {
			b.requireSync(s.now)
		}
		b.act(b.leader.Appended(b.log.end(), s.now))
	}
}

func (s *simulation) deliver() {
	if len(s.inFlight) == 0 {
		return
	}
	i := s.random.IntN(len(s.inFlight))
	x := s.inFlight[i]
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
	switch {
	case s.random.IntN(20) == 0:
	case x.answered:
		s.brokers[x.ID].absorb(x)
	default:
		if s.brokers[x.leader].serve(x, 1+s.random.Int64N(6), s.now); x.answered {
			s.inFlight = append(s.inFlight, x)
		}
	}
}

func (s *simulation) catchUp(b *modelBroker) {
	if b.up {
		b.learn(len(s.controller.history)-1, s.controller.image(), s.limits, s.now)
	}
}

func (s *simulation) propose(b *modelBroker, loseAnswer bool) {
	if b.leader != nil && b.proposal != nil && b.leader.Awaits(b.proposal) {
		if s.controller.alterPartition(b.Member, b.proposal) && !loseAnswer {
			b.act(b.leader.Refused(b.proposal, s.now))
		}
	}
}

func (s *simulation) tick(b *modelBroker, elapsed time.Duration) {
	if s.now = s.now.Add(elapsed); b.leader != nil {
		b.act(b.leader.Tick(s.now))
	}
}

// restart may lose any tail of the log, unless the controller trusts no other
// replica: nothing can survive the loss of every copy.
func (s *simulation) restart(b *modelBroker, loseData bool) {
	s.controller.setFenced(b.ID, true)
	current := s.controller.image()
	if loseData = loseData && len(without(slices.Concat(current.ISR, current.elr), b.ID)) > 0; loseData {
		b.log.truncate(s.random.Int64N(b.log.end() + 1))
	}
	s.controller.register(b.ID, loseData)
	b.up, b.BrokerEpoch = true, s.controller.image().brokerEpochs[b.ID]
	b.log.synced = b.log.end()
	s.catchUp(b)
}

func (s *simulation) checkSafety() error {
	for id := range s.brokers {
		log := &s.brokers[id].log
		shown := log.entries[:log.highWatermark]
		if both := min(len(shown), len(s.committed)); !slices.Equal(shown[:both], s.committed[:both]) {
			return fmt.Errorf("broker %d shows %v, but %v was committed", id, shown, s.committed)
		} else if len(shown) > both {
			s.committed = slices.Clone(shown)
		}
	}
	current := s.controller.image()
	for _, id := range slices.Concat(current.ISR, current.elr) {
		if held := s.brokers[id].log.entries; len(held) < len(s.committed) || !slices.Equal(held[:len(s.committed)], s.committed) {
			return fmt.Errorf("broker %d can be elected with %v, but %v was committed", id, held, s.committed)
		}
		unsynced := s.committed[min(s.brokers[id].log.synced, int64(len(s.committed))):]
		if slices.ContainsFunc(unsynced, func(e entry) bool { return e.acksAll }) {
			return fmt.Errorf("broker %d can be elected, but has not synced the committed %v", id, unsynced)
		}
	}
	return nil
}

// heal ends the faults, and expects one more record to commit on a full ISR of identical logs.
func (s *simulation) heal() error {
	for id := range s.brokers {
		if b := &s.brokers[id]; !b.up {
			s.restart(b, false)
		}
		s.controller.setFenced(int32(id), false)
	}
	for round := range 100 {
		for id := range s.brokers {
			b := &s.brokers[id]
			s.catchUp(b)
			if round == 1 {
				s.write(b)
			}
			if x := b.request(); x != nil {
				if s.brokers[x.leader].serve(x, 1000, s.now); x.answered {
					b.absorb(x)
				}
			}
			b.sync(1000, s.now)
			s.propose(b, false)
			s.tick(b, 10*time.Millisecond)
		}
		if err := s.checkSafety(); err != nil {
			return fmt.Errorf("healing: %w", err)
		}
		if round > 1 && s.converged() {
			return nil
		}
	}
	return fmt.Errorf("no recovery: %+v", s.controller.image())
}

func (s *simulation) converged() bool {
	for id := range s.brokers {
		if log := &s.brokers[id].log; log.highWatermark != log.end() || !slices.Equal(log.entries, s.committed) {
			return false
		}
	}
	return len(s.controller.image().ISR) == brokerCount && s.committed[len(s.committed)-1].value == s.written
}
