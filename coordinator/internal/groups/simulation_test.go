package groups_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/assign"
)

func TestPartitionsThatDoNotMoveStayAssignedWhileOneOfTenComesAndGoes(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.SetTopic("t", 110)
		var members []*modernMember
		for i := range 10 {
			members = append(members, f.modern(fmt.Sprint("m", i)))
		}
		f.settle(members...)

		joiner := f.modern("joiner")
		joiner.mustBeat()
		for range 3 {
			for _, m := range members {
				before := m.owned
				require.GreaterOrEqual(f, len(m.mustBeat()), 10)
				require.Subset(f, before, m.owned)
			}
		}
		assert.Len(f, joiner.mustBeat(), 10)

		members[3].leave(-1)
		for _, m := range append(slices.Delete(members, 3, 4), joiner) {
			before := m.owned
			require.Len(f, m.mustBeat(), 11)
			require.Subset(f, m.owned, before)
		}
	})
}

// TestNoPartitionHasTwoOwnersWhateverGoesWrong plays seeded histories of joins,
// leaves, lost responses, failed writes, failovers and changing topics.
func TestNoPartitionHasTwoOwnersWhateverGoesWrong(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			run(t, func(f *fixture) {
				s := &simulation{fixture: f, random: rand.New(rand.NewPCG(seed, 0))}
				f.broker.Set("consumer.session.timeout.ms", "3600000")
				f.broker.Set("consumer.assignment.interval.ms", "5")
				for range 300 {
					s.step()
					s.owned()
				}
				s.heal()
			})
		})
	}
}

type simulation struct {
	*fixture
	random  *rand.Rand
	members []*modernMember
	joined  int
}

var simulatedTopics = []string{"t", "u", "v"}

func (s *simulation) step() {
	pass(time.Millisecond)
	dice := s.random.IntN(100)
	if len(s.members) == 0 || dice < 6 {
		s.joined++
		m := s.modern(fmt.Sprint("m", s.joined))
		m.request.RebalanceTimeoutMillis = 3600000
		s.resubscribe(m)
		m.mustBeat()
		s.members = append(s.members, m)
		return
	}
	i := s.random.IntN(len(s.members))
	switch m := s.members[i]; {
	case dice < 10:
		m.leave(-1)
		s.members = slices.Delete(s.members, i, i+1)
	case dice < 16:
		s.resubscribe(m)
	case dice < 26:
		_, _ = m.send() // the response is lost
	case dice < 30:
		s.log.FailAppends(kerr.NotEnoughReplicas, false)
		_ = m.beat() // fails if it has anything to write
		s.log.FailAppends(nil, false)
	case dice < 34:
		name := simulatedTopics[s.random.IntN(len(simulatedTopics))]
		topic, _ := s.broker.Metadata().Topic(name)
		s.broker.SetTopic(name, (topic.Partitions+3)*min(s.random.Int32N(4), 1))
	case dice < 38:
		before := s.describe()
		s.lead(s.log.Compacted())
		require.Equal(s, before, s.describe(), "a compacted log must fold to the same group")
	default:
		s.beat(m)
	}
}

func (s *simulation) resubscribe(m *modernMember) {
	m.request.SubscribedTopicNames = slices.DeleteFunc(slices.Clone(simulatedTopics), func(string) bool { return s.random.IntN(3) == 0 })
	m.request.SubscribedTopicRegex = new([]string{"", "", "u|v"}[s.random.IntN(3)])
	m.request.ServerAssignor = []*string{nil, nil, new("range"), new("uniform")}[s.random.IntN(4)]
}

func (s *simulation) beat(m *modernMember) {
	if err := m.beat(); errors.Is(err, kerr.FencedMemberEpoch) {
		m.request.MemberEpoch, m.owned = 0, nil
	} else {
		require.NoError(s, err)
	}
}

// owned returns what the members believe that they own, and fails on an overlap.
func (s *simulation) owned() map[assign.Partition]string {
	owners := map[assign.Partition]string{}
	for _, m := range s.members {
		for _, p := range m.owned {
			if owners[p] != "" {
				s.Fatalf("%s and %s both own %v", owners[p], m.request.MemberID, p)
			}
			owners[p] = m.request.MemberID
		}
	}
	return owners
}

// heal checks that, left in peace, the group comes to own all that it wants.
func (s *simulation) heal() {
	for range 6 {
		pass(time.Second)
		for _, m := range s.members {
			s.beat(m)
		}
	}
	wanted := 0
	for _, name := range simulatedTopics {
		if slices.ContainsFunc(s.members, func(m *modernMember) bool {
			return slices.Contains(m.request.SubscribedTopicNames, name) || name != "t" && *m.request.SubscribedTopicRegex != ""
		}) {
			topic, _ := s.broker.Metadata().Topic(name)
			wanted += int(topic.Partitions)
		}
	}
	assert.Len(s, s.owned(), wanted)
	assert.Contains(s, []string{"consumer Stable", "consumer Empty"}, s.listing())
}
