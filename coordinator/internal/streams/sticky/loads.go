package sticky

import (
	"cmp"

	"github.com/tidwall/btree"
)

// loads counts the tasks that each member has been given, and keeps the members in that order.
type loads struct {
	of     []int
	byLoad *btree.BTreeG[int]
}

func newLoads(members []Member) *loads {
	// Among equals, the first thread of each process comes before the second of any.
	threads, rank := map[string]int{}, make([]int, len(members))
	for m, member := range members {
		rank[m] = threads[member.Process]
		threads[member.Process]++
	}
	l := &loads{of: make([]int, len(members))}
	l.byLoad = btree.NewBTreeG(func(a, b int) bool { return cmp.Or(l.of[a]-l.of[b], rank[a]-rank[b], a-b) < 0 })
	for m := range members {
		l.byLoad.Set(m)
	}
	return l
}

func (l *loads) add(m, tasks int) {
	l.byLoad.Delete(m)
	l.of[m] += tasks
	l.byLoad.Set(m)
}

// least returns the least loaded of the members that fit, or nobody.
func (l *loads) least(fits func(m int) bool) int {
	found := nobody
	l.byLoad.Scan(func(m int) bool {
		if fits(m) {
			found = m
		}
		return found == nobody
	})
	return found
}

// shares divides tasks among the members: each gets base, and spare of them one more.
type shares struct {
	loads       *loads
	base, spare int
}

func (l *loads) sharesOf(tasks int) *shares {
	s := &shares{loads: l, base: tasks / len(l.of), spare: tasks % len(l.of)}
	for _, load := range l.of {
		if load > s.base {
			s.spare--
		}
	}
	return s
}

// take reports whether a member may have one more task, which the caller must then give it.
func (s *shares) take(m int) bool {
	if s.loads.of[m] == s.base && s.spare > 0 {
		s.spare--
		return true
	}
	return s.loads.of[m] < s.base
}
