package assign

import (
	"cmp"
	"container/heap"
)

// ranked is a member, by its index, with the load that it had when it was queued.
type ranked struct{ load, member int }

// queue is a heap with the lightest member first, and of equals the lowest.
type queue []ranked

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(r any)   { *q = append(*q, r.(ranked)) }

func (q queue) Less(i, j int) bool {
	return cmp.Or(q[i].load-q[j].load, q[i].member-q[j].member) < 0
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (q *queue) push(r ranked) { heap.Push(q, r) }
func (q *queue) pop() ranked   { return heap.Pop(q).(ranked) }
