package assign

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

func init() { _ = flag.Set("rapid.seed", "848") }

func topic(number int, partitions int32) view.Topic {
	return view.Topic{Name: fmt.Sprint("t", number), ID: protocol.UUID{byte(number + 1), byte((number + 1) >> 8)}, Partitions: partitions}
}

func drawTopics(t *rapid.T) (topics []view.Topic) {
	for i, size := range rapid.SliceOfN(rapid.Int32Range(1, 20), 1, 5).Draw(t, "sizes") {
		topics = append(topics, topic(i, size))
	}
	return topics
}

// drawMembers gives them any subscriptions, and former targets that may
// overlap or name partitions that are gone.
func drawMembers(t *rapid.T) []Member {
	topics := drawTopics(t)
	members := make([]Member, rapid.IntRange(1, 8).Draw(t, "members"))
	for i := range members {
		members[i].ID = fmt.Sprint("m", i)
		var former []Partition
		for _, topic := range topics {
			if rapid.Bool().Draw(t, "subscribed") {
				members[i].Topics = append(members[i].Topics, topic)
			}
			former = Append(former, topic.ID, rapid.SliceOfN(rapid.Int32Range(-1, 22), 0, 12).Draw(t, "former"))
		}
		members[i].Target = NewSet(former)
	}
	return members
}

func subscribes(m Member, p Partition) bool {
	return slices.ContainsFunc(m.Topics, func(topic view.Topic) bool { return topic.ID == p.Topic })
}

func TestEveryPartitionGoesToExactlyOneSubscriber(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		members := drawMembers(t)
		var wanted []Partition
		for _, m := range members {
			for _, topic := range m.Topics {
				for index := range topic.Partitions {
					wanted = append(wanted, Partition{topic.ID, index})
				}
			}
		}
		wanted = NewSet(wanted)
		for _, assignor := range []Assignor{Uniform, Range} {
			var given []Partition
			for i, target := range assignor(members) {
				for _, p := range target {
					require.True(t, subscribes(members[i], p))
				}
				given = append(given, target...)
			}
			slices.SortFunc(given, Compare)
			require.Equal(t, wanted, given)
		}
	})
}

func TestUniformLeavesNoMoveThatWouldEvenTheLoadAndThenRests(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		members := drawMembers(t)
		targets := Uniform(members)
		for i, target := range targets {
			members[i].Target = target
			for j, other := range members {
				if len(target) >= len(targets[j])+2 {
					require.False(t, slices.ContainsFunc(target, func(p Partition) bool { return subscribes(other, p) }))
				}
			}
		}
		require.Equal(t, targets, Uniform(members))
	})
}

func TestUniformMovesOnlyWhatAJoinerTakesOrALeaverHad(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		topics := drawTopics(t)
		var members []Member
		for step, joins := range rapid.SliceOfN(rapid.Bool(), 1, 25).Draw(t, "joins") {
			if joins = joins || len(members) < 2; joins {
				members = append(members, Member{ID: fmt.Sprint("m", step), Topics: topics})
			} else {
				i := rapid.IntRange(0, len(members)-1).Draw(t, "leaver")
				members = slices.Delete(members, i, i+1)
			}
			for i, target := range Uniform(members) {
				switch former := members[i].Target; {
				case !joins:
					require.Subset(t, target, former)
				case i < len(members)-1:
					require.Subset(t, former, target)
				}
				members[i].Target = target
			}
		}
	})
}

func TestRangeCopartitionsAndOrdersStaticMembersByInstance(t *testing.T) {
	t.Parallel()
	topics := []view.Topic{topic(0, 7), topic(1, 7)}
	runs := func(indexes ...int32) Set { return Append(Append(nil, topics[0].ID, indexes), topics[1].ID, indexes) }
	assert.Equal(t, []Set{runs(5, 6), runs(3, 4), runs(0, 1, 2)}, Range([]Member{
		{ID: "a", Topics: topics}, {ID: "b", InstanceID: new("y"), Topics: topics}, {ID: "c", InstanceID: new("x"), Topics: topics},
	}))
}

// BenchmarkUniform grows a group from one member to a thousand in one step.
func BenchmarkUniform(b *testing.B) {
	var topics []view.Topic
	for i := range 100 {
		topics = append(topics, topic(i, 500))
	}
	members := make([]Member, 1000)
	for i := range members {
		members[i].Topics = topics
	}
	members[0].Target = Uniform(members[:1])[0]
	for b.Loop() {
		Uniform(members)
	}
}
