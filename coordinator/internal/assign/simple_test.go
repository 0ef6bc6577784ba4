package assign

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSimpleLeavesNoPartitionUnreadAndNoMemberIdle(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		members := drawMembers(t)
		var ready []Partition
		for _, m := range members {
			for _, topic := range m.Topics {
				for index := range topic.Partitions {
					ready = append(ready, Partition{topic.ID, index})
				}
			}
		}
		ready = NewSet(ready)
		targets := Simple(members, ready)
		require.ElementsMatch(t, ready, NewSet(slices.Concat(targets...)))
		for i, m := range members {
			require.Equal(t, len(m.Topics) > 0, len(targets[i]) > 0)
			require.False(t, slices.ContainsFunc(targets[i], func(p Partition) bool { return !subscribes(m, p) }))
			members[i].Target = targets[i]
		}
		require.Equal(t, targets, Simple(members, ready), "nothing moves without cause")
	})
}
