package auth

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

const (
	// Clients choose their own ids, so there is a bound on how many are metered
	// apart, and on how much of each id tells them apart.
	maxMeters          = 10_000
	maxMeteredIDLength = 256
	// throttleMemory is how long a client counts as throttled lately.
	throttleMemory = time.Minute
)

// Traffic is a direction in which bytes are metered.
type Traffic int8

// The kinds of traffic, each with its own quota.
const (
	Produced Traffic = iota
	Fetched
)

// QuotaKey returns the name of the quota that limits the traffic.
func (t Traffic) QuotaKey() string {
	return [...]string{Produced: metadata.ProducerByteRate, Fetched: metadata.ConsumerByteRate}[t]
}

// Quotas holds clients to their byte rates on one broker. While no quota is
// set, asking costs one atomic load.
type Quotas struct {
	// burst is how far ahead of its rate a client may run: Kafka's window of samples.
	burst time.Duration
	// anyRates says that rates is not empty.
	anyRates   atomic.Bool
	ratesMutex sync.RWMutex
	rates      map[scope]float64

	mutex  sync.Mutex
	meters map[meterKey]*meter
	swept  time.Time
}

// scope is the traffic and the clients that a quota applies to.
type scope struct {
	traffic      Traffic
	user, client selector
}

// selector is one part of a quota's entity. Its zero value is a part that is absent.
type selector struct {
	present, isDefault bool
	name               string
}

// meterKey names the clients that share one allowance. A quota that does not
// mention the user, or the client id, is shared across all of them.
type meterKey struct {
	traffic        Traffic
	user, clientID string
}

// meter is a leaky bucket: bytes go in, and drain at the quota's rate.
type meter struct {
	rate, level float64
	drained     time.Time
	throttled   time.Time
	delay       time.Duration
}

func newQuotas(settings *config.Settings) *Quotas {
	samples := max(1, setting.QuotaWindowNum.Get(settings)-1)
	return &Quotas{
		burst:  seconds(float64(samples) * float64(setting.QuotaWindowSizeSeconds.Get(settings))),
		rates:  make(map[scope]float64),
		meters: make(map[meterKey]*meter),
	}
}

// seconds converts, up to the longest throttle time that a reply can carry.
func seconds(count float64) time.Duration {
	return time.Duration(min(math.Round(count*1000), math.MaxInt32)) * time.Millisecond
}

// apply takes in the quotas that a change has set or removed.
func (q *Quotas) apply(change metadata.Change) {
	q.ratesMutex.Lock()
	defer q.ratesMutex.Unlock()
	for _, entity := range change.Quotas {
		var values map[string]float64
		if quota := change.New.Quota(entity); quota != nil {
			values = quota.Values
		}
		for _, traffic := range []Traffic{Produced, Fetched} {
			key := scope{traffic, selectorFor(entity, metadata.UserEntity), selectorFor(entity, metadata.ClientEntity)}
			if rate, ok := values[traffic.QuotaKey()]; ok {
				q.rates[key] = rate
			} else {
				delete(q.rates, key)
			}
		}
	}
	q.anyRates.Store(len(q.rates) > 0)
}

func selectorFor(entity map[string]*string, part string) selector {
	name, present := entity[part]
	if name == nil {
		return selector{present: present, isDefault: present}
	}
	return selector{present: true, name: *name}
}

// Allowance is one client's claim on a quota. Its zero value has no limit.
type Allowance struct {
	quotas *Quotas
	key    meterKey
	rate   float64
}

// For returns the allowance under the most specific quota that fits a client:
// by name before by default before absent, the user deciding before the client id.
func (q *Quotas) For(traffic Traffic, session *Session, clientID string) Allowance {
	if !q.anyRates.Load() {
		return Allowance{}
	}
	q.ratesMutex.RLock()
	defer q.ratesMutex.RUnlock()
	_, userName, _ := strings.Cut(session.Principal, ":")
	for _, user := range choices(userName) {
		for _, client := range choices(clientID) {
			rate, ok := q.rates[scope{traffic, user, client}]
			if !ok {
				continue
			}
			key := meterKey{traffic: traffic}
			if user.present {
				key.user = userName
			}
			if client.present {
				key.clientID = clientID[:min(len(clientID), maxMeteredIDLength)]
			}
			return Allowance{quotas: q, key: key, rate: rate}
		}
	}
	return Allowance{}
}

func choices(name string) [3]selector {
	return [...]selector{{present: true, name: name}, {present: true, isDefault: true}, {}}
}

// BurstBytes returns the most that one reply should carry.
func (a Allowance) BurstBytes() int {
	if a.quotas == nil {
		return math.MaxInt32
	}
	return int(min(a.rate*a.quotas.burst.Seconds(), math.MaxInt32))
}

// Spend counts bytes, and returns how long the client must now pause to be
// within its quota. Spending nothing asks whether it is still in debt.
func (a Allowance) Spend(bytes int) time.Duration {
	q := a.quotas
	if q == nil {
		return 0
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	now := time.Now()
	m := q.meter(a.key, now)
	m.rate = a.rate
	m.level, m.drained = m.levelAt(now)+float64(bytes), now
	delay := seconds(max(0, m.level/m.rate-q.burst.Seconds()))
	if delay > 0 {
		m.throttled, m.delay = now, delay
	}
	return delay
}

func (m *meter) levelAt(now time.Time) float64 {
	return max(0, m.level-m.rate*now.Sub(m.drained).Seconds())
}

func (q *Quotas) meter(key meterKey, now time.Time) *meter {
	if m := q.meters[key]; m != nil {
		return m
	}
	if now.Sub(q.swept) >= time.Second {
		q.swept = now
		for idle, m := range q.meters {
			if m.levelAt(now) == 0 && now.Sub(m.throttled) > throttleMemory {
				delete(q.meters, idle)
			}
		}
	}
	if len(q.meters) >= maxMeters {
		// Further ids share an allowance, so that inventing them gains nothing.
		key.clientID = ""
	}
	if q.meters[key] == nil {
		// The id may alias the request's frame.
		key.clientID = strings.Clone(key.clientID)
		q.meters[key] = &meter{drained: now}
	}
	return q.meters[key]
}

// Throttling says that a quota has held clients back.
type Throttling struct {
	Traffic Traffic
	// User and ClientID are empty where the quota is shared across them.
	User, ClientID string
	BytesPerSecond float64
	// At and Delay are those of the latest pause.
	At    time.Time
	Delay time.Duration
}

// Throttled lists those whom this broker throttled in the last minute, by user and client id.
func (q *Quotas) Throttled() (list []Throttling) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for key, m := range q.meters {
		if time.Since(m.throttled) <= throttleMemory {
			list = append(list, Throttling{key.traffic, key.user, key.clientID, m.rate, m.throttled, m.delay})
		}
	}
	slices.SortFunc(list, func(a, b Throttling) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Traffic, b.Traffic))
	})
	return list
}
