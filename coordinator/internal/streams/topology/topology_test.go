package topology

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

type (
	topics      map[string]int32
	copartition = kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup
)

func (t topics) partitions(name string) int32 { return t[name] }

func of(subtopologies ...Subtopology) *Topology {
	return New(&kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: subtopologies})
}

// randomTopology returns a chain of subtopologies, numbered in any order, and its source topics.
func randomTopology(random *rand.Rand) (*Topology, topics) {
	var chain []Subtopology
	existing := topics{}
	for i, id := range random.Perm(1 + random.IntN(12)) {
		s := Subtopology{SubtopologyID: fmt.Sprint(id)}
		if source := fmt.Sprint("source-", i); i == 0 || random.IntN(2) == 0 {
			s.SourceTopics, existing[source] = []string{source}, 1+random.Int32N(8)
		}
		if i > 0 {
			link := kmsg.TopicInfo{Topic: fmt.Sprint("link-", i)}
			if s.SourceTopics != nil && random.IntN(2) == 0 {
				s.CopartitionGroups = []copartition{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}}
			} else if random.IntN(4) == 0 {
				link.NumPartitions = 1 + random.Int32N(8)
			}
			s.RepartitionSourceTopics, chain[i-1].RepartitionSinkTopics = []kmsg.TopicInfo{link}, []string{link.Topic}
		}
		s.StateChangelogTopics = []kmsg.TopicInfo{{Topic: fmt.Sprint("log-", i), ReplicationFactor: 3, Configs: []kmsg.TopicInfoConfig{{Key: "k", Value: "v"}}}}
		chain = append(chain, s)
	}
	return of(chain...), existing
}

func TestTopologyIsReadyOnceTheTopicsThatItAsksForExist(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			topology, existing := randomTopology(rand.New(rand.NewPCG(seed, 0)))
			require.Equal(t, topology, Decode(record.NewReader(topology.Encode())))
			first, err := topology.Configure(existing.partitions)
			require.NoError(t, err)
			require.EqualValues(t, protocol.StreamsMissingInternalTopics, first.Obstacle.StatusCode)
			for name, topic := range first.InternalTopics {
				existing[name] = topic.NumPartitions
			}

			ready, err := topology.Configure(existing.partitions)
			require.NoError(t, err)
			require.Nil(t, ready.Obstacle)
			for _, s := range topology.Subtopologies {
				var widest int32
				for _, input := range Inputs(&s) {
					widest = max(widest, existing[input])
				}
				assert.Equal(t, widest, ready.Tasks[s.SubtopologyID])
				assert.Equal(t, widest, existing[s.StateChangelogTopics[0].Topic])
				for _, link := range s.RepartitionSourceTopics {
					if s.CopartitionGroups != nil {
						assert.Equal(t, existing[s.SourceTopics[0]], existing[link.Topic])
					} else if link.NumPartitions > 0 {
						assert.Equal(t, link.NumPartitions, existing[link.Topic])
					}
				}
			}

			existing["log-0"]++
			wrong, err := topology.Configure(existing.partitions)
			require.NoError(t, err)
			assert.EqualValues(t, protocol.StreamsIncorrectlyPartitionedTopics, wrong.Obstacle.StatusCode)
		})
	}
}

func TestTopologyThatContradictsItselfOrIsTooLargeIsRefused(t *testing.T) {
	source := []string{"t"}
	for fault, topology := range map[string]*Topology{
		"have the id":  of(Subtopology{SubtopologyID: "0", SourceTopics: source}, Subtopology{SubtopologyID: "0", SourceTopics: source}),
		"256 bytes":    of(Subtopology{SubtopologyID: strings.Repeat("x", 256), SourceTopics: source}),
		"not list":     of(Subtopology{SourceTopics: source, CopartitionGroups: []copartition{{SourceTopics: []int16{1}}}}),
		"-1 partition": of(Subtopology{RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "r", NumPartitions: -1}}}),
		"100001 tasks": of(Subtopology{RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "r", NumPartitions: MaxTasks + 1}}}),
		"negative":     {Epoch: -1},
	} {
		_, err := topology.Configure(topics{"t": 1}.partitions)
		assert.ErrorIs(t, err, kerr.StreamsInvalidTopology)
		assert.ErrorContains(t, err, fault)
	}
}

func FuzzTopologyRecord(f *testing.F) {
	for seed := range uint64(4) {
		topology, _ := randomTopology(rand.New(rand.NewPCG(seed, 0)))
		f.Add(topology.Encode())
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		r := record.NewReader(value)
		topology := Decode(r)
		if !r.Ok() {
			return
		}
		require.Equal(t, topology, Decode(record.NewReader(topology.Encode())))
		configured, err := topology.Configure(func(name string) int32 { return int32(strings.Count(name, "s")) })
		if err == nil && configured.Obstacle == nil {
			require.Len(t, configured.Tasks, len(topology.Subtopologies))
		}
	})
}
