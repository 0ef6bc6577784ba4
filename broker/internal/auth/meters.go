package auth

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Clients choose their own ids, so there is a bound on how many are metered
	// apart, and on how much of each id tells them apart.
	maxMeters          = 10_000
	maxMeteredIDLength = 256
	// throttleMemory is how long a client counts as throttled lately.
	throttleMemory = time.Minute
)

// meterKey names the clients that share one allowance. A quota that does not
// mention the user, or the client id, is shared across all of them.
type meterKey struct {
	traffic        Traffic
	user, clientID string
}

// meter is a leaky bucket: traffic goes in, and drains at the quota's rate.
type meter struct {
	mutex       sync.Mutex
	rate, level float64
	drained     time.Time
	throttled   time.Time
	delay       time.Duration
	// swept says that the meter has left the map, and must not be used.
	swept bool
	// The padding makes 128 bytes, so that no two meters share a cache line.
	_ [40]byte
}

func (m *meter) levelAt(now time.Time) float64 {
	return max(0, m.level-m.rate*now.Sub(m.drained).Seconds())
}

// meters holds a *meter for each meterKey. Finding one that exists takes no lock.
type meters struct {
	byKey sync.Map
	count atomic.Int64
	// sweptAt is the Unix time of the last sweep, in seconds.
	sweptAt atomic.Int64
}

// lock returns a key's meter with its mutex held, and the time.
func (ms *meters) lock(key meterKey) (*meter, time.Time) {
	for {
		m := ms.find(key)
		m.mutex.Lock()
		if !m.swept {
			return m, time.Now()
		}
		m.mutex.Unlock()
	}
}

func (ms *meters) find(key meterKey) *meter {
	if m, found := ms.byKey.Load(key); found {
		return m.(*meter)
	}
	now := time.Now()
	if ms.sweptAt.Swap(now.Unix()) != now.Unix() {
		ms.sweep(now)
	}
	if ms.count.Load() >= maxMeters {
		// Further ids share an allowance, so that inventing them gains nothing.
		key.clientID = ""
	}
	// The id may alias the request's frame.
	key.clientID = strings.Clone(key.clientID)
	m, found := ms.byKey.LoadOrStore(key, &meter{drained: now})
	if !found {
		ms.count.Add(1)
	}
	return m.(*meter)
}

// each visits every meter with its mutex held, which the visit must not hold for long.
func (ms *meters) each(visit func(meterKey, *meter)) {
	for key, value := range ms.byKey.Range {
		m := value.(*meter)
		m.mutex.Lock()
		if !m.swept {
			visit(key.(meterKey), m)
		}
		m.mutex.Unlock()
	}
}

func (ms *meters) sweep(now time.Time) {
	ms.each(func(key meterKey, m *meter) {
		if m.swept = m.levelAt(now) == 0 && now.Sub(m.throttled) > throttleMemory; m.swept {
			ms.byKey.Delete(key)
			ms.count.Add(-1)
		}
	})
}

// Throttling says that a quota has held clients back.
type Throttling struct {
	Traffic Traffic
	// User and ClientID are empty where the quota is shared across them.
	// For connections, ClientID is the address.
	User, ClientID string
	// Rate is the value of the quota.
	Rate float64
	// At and Delay are those of the latest pause.
	At    time.Time
	Delay time.Duration
}

// Throttled lists those whom this broker throttled in the last minute, by user and client id.
func (q *Quotas) Throttled() (list []Throttling) {
	q.meters.each(func(key meterKey, m *meter) {
		if time.Since(m.throttled) <= throttleMemory {
			list = append(list, Throttling{key.traffic, key.user, key.clientID, m.rate, m.throttled, m.delay})
		}
	})
	slices.SortFunc(list, func(a, b Throttling) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Traffic, b.Traffic))
	})
	return list
}
