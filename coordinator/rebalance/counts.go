package rebalance

import "sync/atomic"

var causes = [...]Cause{Join, Leave, SessionTimeout, PollInterval, Subscription, Partitions, Rejoin, Forced, Settings, WarmedUp}

// Counts holds the number of rebalances by the cause that began each. Any goroutine may use it.
type Counts struct{ byCause [len(causes)]atomic.Int64 }

// Add counts a rebalance. On a nil Counts it does nothing.
func (c *Counts) Add(cause Cause) {
	for i, known := range causes {
		if c != nil && known == cause {
			c.byCause[i].Add(1)
		}
	}
}

// All yields every cause, also one that has not occurred.
func (c *Counts) All(yield func(Cause, int64) bool) {
	for i, cause := range causes {
		if !yield(cause, c.byCause[i].Load()) {
			return
		}
	}
}
