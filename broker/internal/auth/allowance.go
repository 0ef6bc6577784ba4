package auth

import (
	"math"
	"time"
)

// Allowance is one client's claim on a quota. Its zero value has no limit.
type Allowance struct {
	quotas *Quotas
	key    meterKey
	rate   float64
}

// Limited reports whether a quota applies.
func (a Allowance) Limited() bool { return a.quotas != nil }

// BurstBytes returns the most that one reply should carry.
func (a Allowance) BurstBytes() int {
	if !a.Limited() {
		return math.MaxInt32
	}
	return int(min(a.rate*a.quotas.bursts[a.key.traffic].Seconds(), math.MaxInt32))
}

// Spend counts an amount, and returns how long the client must now pause to be
// within its quota. Spending nothing asks whether it is still in debt.
func (a Allowance) Spend(amount int) time.Duration { return a.charge(float64(amount), allowDebt) }

// SpendUnlessInDebt counts an amount and returns 0, even if that leaves the client in debt.
// For a client that is in debt already, it counts nothing and returns how long that lasts.
func (a Allowance) SpendUnlessInDebt(amount int) time.Duration {
	return a.charge(float64(amount), refuseDebtor)
}

// SpendTime is Spend for [RequestTime]. As in Kafka the pause is at most one
// sample long, so that a stall of the broker does not make a client miss its heartbeats.
func (a Allowance) SpendTime(busy time.Duration) time.Duration {
	if !a.Limited() {
		return 0
	}
	return min(a.charge(100*busy.Seconds(), limitDebt), a.quotas.sample)
}

// excessRule says what becomes of an amount that goes beyond the allowance.
type excessRule int8

const (
	allowDebt excessRule = iota
	// limitDebt forgets what could not be worked off within one more burst.
	limitDebt
	refuseDebtor
	refuseExcess
)

func (a Allowance) charge(amount float64, rule excessRule) (delay time.Duration) {
	if !a.Limited() {
		return 0
	}
	m, now := a.quotas.meters.lock(a.key)
	defer m.mutex.Unlock()
	burst := a.quotas.bursts[a.key.traffic].Seconds()
	debt := func(level float64) time.Duration { return seconds(max(0, level/a.rate-burst)) }
	m.rate = a.rate
	m.level, m.drained = m.levelAt(now), now

	switch rule {
	case allowDebt:
		m.level += amount
		delay = debt(m.level)
	case limitDebt:
		m.level = min(m.level+amount, 2*burst*a.rate)
		delay = debt(m.level)
	case refuseDebtor:
		if delay = debt(m.level); delay == 0 {
			m.level += amount
		}
	case refuseExcess:
		if delay = debt(m.level + amount); delay == 0 {
			m.level += amount
		}
	}
	if delay > 0 {
		m.throttled, m.delay = now, delay
	}
	return delay
}

// seconds converts, up to the longest throttle time that a reply can carry.
func seconds(count float64) time.Duration {
	return time.Duration(min(math.Round(count*1000), math.MaxInt32)) * time.Millisecond
}
