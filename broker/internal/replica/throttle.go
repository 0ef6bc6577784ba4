package replica

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// throttle limits the bytes a second of replication, so that a reassignment
// leaves room for clients. Replicas in sync count against it but are never held
// back, since producers wait for them.
type throttle struct {
	mu   sync.Mutex
	rate float64
	// credit is what may be sent at once, up to a second's worth. One large
	// response can put it in debt.
	credit float64
	asOf   time.Time
}

func (t *throttle) setRate(bytesPerSecond int64, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.accrue(now)
	t.rate = float64(bytesPerSecond)
	t.credit = min(t.credit, t.rate)
}

func (t *throttle) accrue(now time.Time) {
	t.credit = min(t.credit+t.rate*max(now.Sub(t.asOf).Seconds(), 0), t.rate)
	t.asOf = now
}

func (t *throttle) spend(bytes int, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.accrue(now)
	t.credit -= float64(bytes)
}

// delay returns how long to hold back, but at most a second: the rate may change.
func (t *throttle) delay(now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.accrue(now)
	if t.credit >= 0 {
		return 0
	}
	return time.Duration(math.Min(-t.credit/t.rate, 1) * float64(time.Second))
}

// throttledReplicas is the value of a topic's *.replication.throttled.replicas:
// PARTITION:BROKER pairs between commas, or * for all.
type throttledReplicas string

func (t throttledReplicas) includes(partition, broker int32) bool {
	return t == "*" || t != "" && slices.Contains(strings.Split(string(t), ","), fmt.Sprintf("%d:%d", partition, broker))
}
