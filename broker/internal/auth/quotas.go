package auth

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// Traffic is something of which a quota allows so much a second.
type Traffic int8

// The kinds of traffic, each with its own quota.
const (
	// Produced and Fetched are in bytes.
	Produced Traffic = iota
	Fetched
	// RequestTime is in hundredths of a second that a request keeps a goroutine busy.
	RequestTime
	// Mutations are partitions that are created or deleted. The active controller counts them.
	Mutations
	// Connections are counted by the address that opens them.
	Connections

	trafficKinds
)

// QuotaKey returns the name of the quota that limits the traffic.
func (t Traffic) QuotaKey() string {
	return [...]string{
		Produced: metadata.ProducerByteRate, Fetched: metadata.ConsumerByteRate, RequestTime: metadata.RequestPercentage,
		Mutations: metadata.ControllerMutationRate, Connections: metadata.ConnectionCreationRate,
	}[t]
}

// Quotas holds clients to their rates on one node. While no quota of a kind is
// set, asking costs one atomic load. Only clients that share an allowance share a lock.
type Quotas struct {
	// bursts is how far ahead of its rate a client may run: Kafka's window of samples.
	bursts [trafficKinds]time.Duration
	// sample is the length of one, and the longest pause for request time or connections.
	sample time.Duration
	// rates holds a float64 for each scope, and rateCounts how many there are of each kind.
	rates      sync.Map
	rateCounts [trafficKinds]atomic.Int64
	// spellings holds the quotas on connections by address. It belongs to apply.
	spellings map[selector][]speltRate
	meters    meters
}

type speltRate struct {
	spelling string
	rate     float64
}

// scope is the traffic and the clients that a quota applies to.
// In a quota on connections, an address takes the place of the client id.
type scope struct {
	traffic      Traffic
	user, client selector
}

// selector is one part of a quota's entity. Its zero value is a part that is absent.
type selector struct {
	present, isDefault bool
	name               string
}

func newQuotas(settings *config.Settings) *Quotas {
	samples, sample := max(1, setting.QuotaWindowNum.Get(settings)-1), float64(setting.QuotaWindowSizeSeconds.Get(settings))
	q := &Quotas{sample: seconds(sample), spellings: map[selector][]speltRate{}}
	for traffic := range trafficKinds {
		q.bursts[traffic] = seconds(float64(samples) * sample)
	}
	q.bursts[Mutations] = seconds(float64(setting.ControllerQuotaWindowNum.Get(settings)) * float64(setting.ControllerQuotaWindowSizeSeconds.Get(settings)))
	return q
}

// apply takes in the quotas that a change has set or removed. Calls come one at a time.
func (q *Quotas) apply(change metadata.Change) {
	for _, entity := range change.Quotas {
		var values map[string]float64
		if quota := change.New.Quota(entity); quota != nil {
			values = quota.Values
		}
		if address := selectorFor(entity, metadata.IPEntity); address.present {
			q.setConnectionRate(address, values[metadata.ConnectionCreationRate])
			continue
		}
		for _, traffic := range []Traffic{Produced, Fetched, RequestTime, Mutations} {
			q.setRate(scope{traffic, selectorFor(entity, metadata.UserEntity), selectorFor(entity, metadata.ClientEntity)}, values[traffic.QuotaKey()])
		}
	}
}

// setRate takes 0 for no quota.
func (q *Quotas) setRate(key scope, rate float64) {
	if rate > 0 {
		if _, replaced := q.rates.Swap(key, rate); !replaced {
			q.rateCounts[key.traffic].Add(1)
		}
	} else if _, removed := q.rates.LoadAndDelete(key); removed {
		q.rateCounts[key.traffic].Add(-1)
	}
}

// setConnectionRate lets the lowest rate hold, if an address has quotas under several spellings.
func (q *Quotas) setConnectionRate(spelling selector, rate float64) {
	address := spelling
	address.name = canonicalAddress(spelling.name)
	rates := slices.DeleteFunc(q.spellings[address], func(r speltRate) bool { return r.spelling == spelling.name })
	if rate > 0 {
		rates = append(rates, speltRate{spelling.name, rate})
	}
	if q.spellings[address] = rates; len(rates) == 0 {
		delete(q.spellings, address)
	} else {
		rate = slices.MinFunc(rates, func(a, b speltRate) int { return cmp.Compare(a.rate, b.rate) }).rate
	}
	q.setRate(scope{traffic: Connections, client: address}, rate)
}

func canonicalAddress(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return text
	}
	return address.Unmap().WithZone("").String()
}

func selectorFor(entity map[string]*string, part string) selector {
	name, present := entity[part]
	if name == nil {
		return selector{present: present, isDefault: present}
	}
	return selector{present: true, name: *name}
}

// For returns the allowance under the most specific quota that fits a client:
// by name before by default before absent, the user deciding before the client id.
func (q *Quotas) For(traffic Traffic, session *Session, clientID string) Allowance {
	if q.rateCounts[traffic].Load() == 0 {
		return Allowance{}
	}
	_, userName, _ := strings.Cut(session.Principal, ":")
	for _, user := range choices(userName) {
		for _, client := range choices(clientID) {
			rate, ok := q.rates.Load(scope{traffic, user, client})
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
			return Allowance{quotas: q, key: key, rate: rate.(float64)}
		}
	}
	return Allowance{}
}

func choices(name string) [3]selector {
	return [...]selector{{present: true, name: name}, {present: true, isDefault: true}, {}}
}

// AdmitConnection counts a new connection from an IP address and returns 0. If the
// address is over its rate, it returns how long to hold the connection before closing it.
func (q *Quotas) AdmitConnection(address string) time.Duration {
	if q.rateCounts[Connections].Load() == 0 {
		return 0
	}
	return min(q.For(Connections, &Session{}, canonicalAddress(address)).charge(1, refuseExcess), q.sample)
}
