package assign

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/coordinator/view"
)

func holding(topics ...view.Topic) Member {
	m := Member{Topics: topics}
	m.Target = Uniform([]Member{m})[0]
	return m
}

// unevenGroups are groups of about size members, with subscriptions and
// partitions in proportion, that have much to move.
var unevenGroups = map[string]func(size int) []Member{
	"a second member for a large topic": func(size int) []Member {
		members := make([]Member, size)
		for i := range members {
			members[i].Topics = []view.Topic{topic(0, 1)}
		}
		large := topic(1, int32(20*size))
		return append(members, holding(large), Member{Topics: []view.Topic{large}})
	},
	"one holds all topics, and a member for each joins": func(size int) (members []Member) {
		var all []view.Topic
		for i := range size {
			all = append(all, topic(i, 20))
			members = append(members, Member{Topics: all[i : i+1]})
		}
		return append(members, holding(all...), Member{Topics: all})
	},
	"a chain of uneven topics": func(size int) (members []Member) {
		sized := func(i int) view.Topic { return topic(i, int32(1+40*i/size)) }
		for i := range size {
			m := holding(sized(i))
			m.Topics = append(m.Topics, sized(i+1))
			members = append(members, m)
		}
		return members
	},
	"one holds all topics, and members with any five join": func(size int) (members []Member) {
		random := rand.New(rand.NewPCG(1, 0))
		var all []view.Topic
		for i := range size {
			all = append(all, topic(i, 1+random.Int32N(40)))
		}
		for range size {
			var m Member
			for _, i := range random.Perm(size)[:5] {
				m.Topics = append(m.Topics, all[i])
			}
			members = append(members, m)
		}
		return append(members, holding(all...))
	},
}

func TestUniformTakesStepsInProportionToTheGroup(t *testing.T) {
	t.Parallel()
	steps := func(members []Member) float64 {
		d := newDeal(members)
		d.keep(members)
		d.fill()
		d.level()
		return float64(d.steps)
	}
	for name, group := range unevenGroups {
		small, large := steps(group(100)), steps(group(1000))
		t.Log(name, small, large)
		require.Less(t, large/small, 15.0, name)
	}
}

func TestUniformDoesNotDisturbAMemberThatIsAlreadyInBalance(t *testing.T) {
	t.Parallel()
	wanted, shared, own := topic(0, 50), topic(1, 50), topic(2, 50)
	bystander := holding(own)
	bystander.Topics = append(bystander.Topics, shared)
	targets := Uniform([]Member{holding(wanted, shared), bystander, {Topics: []view.Topic{wanted}}})
	require.Equal(t, []Set{holding(shared).Target, bystander.Target, holding(wanted).Target}, targets)
}

func BenchmarkUnevenGroups(b *testing.B) {
	for name, group := range unevenGroups {
		for _, size := range []int{400, 4000} {
			members := group(size)
			var ready []Partition
			for _, target := range Range(members) {
				ready = append(ready, target...)
			}
			ready = NewSet(ready)
			simple := func(members []Member) []Set { return Simple(members, ready) }
			for assignor, assign := range map[string]Assignor{"uniform": Uniform, "range": Range, "simple": simple} {
				b.Run(fmt.Sprint(name, "/", assignor, "/", size), func(b *testing.B) {
					for b.Loop() {
						assign(members)
					}
				})
			}
		}
	}
}
