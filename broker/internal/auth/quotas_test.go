package auth

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// produceQuota takes "" for a part that is absent and "*" for the default.
func produceQuota(user, clientID string, rate float64) metadata.Record {
	entity := map[string]*string{}
	for part, name := range map[string]string{metadata.UserEntity: user, metadata.ClientEntity: clientID} {
		if name == "*" {
			entity[part] = nil
		} else if name != "" {
			entity[part] = &name
		}
	}
	return &metadata.QuotaRecord{Quota: metadata.Quota{Entity: entity, Values: map[string]float64{metadata.ProducerByteRate: rate}}}
}

func quotasOf(t *testing.T, records ...metadata.Record) *Quotas {
	guard, err := guardWith(nil)
	require.NoError(t, err)
	return loadRecords(t, guard, records...).Quotas
}

func TestMostSpecificQuotaApplies(t *testing.T) {
	var records []metadata.Record
	for i, entity := range [][2]string{{"", "*"}, {"", "app"}, {"*", ""}, {"*", "*"}, {"*", "app"}, {"alice", ""}, {"alice", "*"}, {"alice", "app"}} {
		records = append(records, produceQuota(entity[0], entity[1], float64(i+1)))
		require.EqualValues(t, i+1, quotasOf(t, records...).For(Produced, aliceSession, "app").rate, entity)
	}
	require.Zero(t, quotasOf(t, records...).For(Fetched, aliceSession, "app"))
	require.Zero(t, quotasOf(t, produceQuota("bob", "", 1), produceQuota("", "other", 1)).For(Produced, aliceSession, "app"))
}

func TestClientThatPausesAsToldGetsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quotas := quotasOf(t, produceQuota("alice", "", 1000))
		allowance := quotas.For(Produced, aliceSession, "app")
		require.Zero(t, allowance.Spend(10_000), "ten seconds' worth may go at once")
		require.Empty(t, quotas.Throttled())

		start := time.Now()
		for range 100 {
			time.Sleep(allowance.Spend(500))
		}
		require.Equal(t, 50*time.Second, time.Since(start))
		require.Equal(t, []Throttling{{Produced, "alice", "", 1000, time.Now().Add(-time.Second / 2), time.Second / 2}}, quotas.Throttled())

		time.Sleep(2 * throttleMemory)
		require.Empty(t, quotas.Throttled())
		require.Equal(t, time.Second, allowance.Spend(11_000), "idle time is not saved up")
	})
}

func TestAllowanceIsSharedAcrossWhatTheQuotaLeavesOut(t *testing.T) {
	bob := &Session{Principal: "User:bob"}
	for _, test := range []struct {
		user, clientID         string
		acrossUsers, acrossIDs bool
	}{{"*", "", false, true}, {"", "*", true, false}, {"*", "*", false, false}} {
		quotas := quotasOf(t, produceQuota(test.user, test.clientID, 1))
		require.Positive(t, quotas.For(Produced, aliceSession, "a").Spend(1<<20))
		require.Equal(t, test.acrossUsers, quotas.For(Produced, bob, "a").Spend(0) > 0)
		require.Equal(t, test.acrossIDs, quotas.For(Produced, aliceSession, "b").Spend(0) > 0)
	}
}

func TestInventedClientIDsTakeBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quotas := quotasOf(t, produceQuota("", "*", 1))
		for i := range 2 * maxMeters {
			quotas.For(Produced, aliceSession, strconv.Itoa(i)).Spend(1)
		}
		require.EqualValues(t, maxMeters+1, quotas.meters.count.Load())
		time.Sleep(24 * time.Hour)
		quotas.For(Produced, aliceSession, "later").Spend(1)
		require.EqualValues(t, 1, quotas.meters.count.Load())
	})
}

func quotaOn(part string, name *string, key string, rate float64) metadata.Record {
	return &metadata.QuotaRecord{Quota: metadata.Quota{Entity: map[string]*string{part: name}, Values: map[string]float64{key: rate}}}
}

func TestAStrictClientGoesIntoDebtOnceAndIsThenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		allowance := quotasOf(t, quotaOn(metadata.UserEntity, nil, metadata.ControllerMutationRate, 2)).For(Mutations, aliceSession, "app")
		require.Zero(t, allowance.SpendUnlessInDebt(30))
		require.Equal(t, 4*time.Second, allowance.SpendUnlessInDebt(1), "eleven seconds' worth was free")
		require.Equal(t, 4*time.Second, allowance.SpendUnlessInDebt(1), "a refusal costs nothing")
		time.Sleep(4 * time.Second)
		require.Zero(t, allowance.SpendUnlessInDebt(1))
	})
}

func TestRequestTimeIsHeldToItsShareWithShortPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		allowance := quotasOf(t, quotaOn(metadata.UserEntity, nil, metadata.RequestPercentage, 10)).For(RequestTime, aliceSession, "app")
		require.Zero(t, allowance.SpendTime(time.Second))
		require.Equal(t, 100*time.Millisecond, allowance.SpendTime(10*time.Millisecond))
		require.Equal(t, time.Second, allowance.SpendTime(time.Hour))
		time.Sleep(10 * time.Second)
		require.Zero(t, allowance.SpendTime(0), "one stall is not held against the client for hours")
	})
}

func TestEachAddressHasItsOwnConnectionRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quotas := quotasOf(t,
			quotaOn(metadata.IPEntity, nil, metadata.ConnectionCreationRate, 2),
			quotaOn(metadata.IPEntity, new("2001:DB8:0::1"), metadata.ConnectionCreationRate, 1))
		admitted := func(address string) (count int) {
			for range 100 {
				if quotas.AdmitConnection(address) == 0 {
					count++
				}
			}
			return count
		}
		require.Equal(t, []int{20, 20, 10}, []int{admitted("192.0.2.1"), admitted("192.0.2.2"), admitted("2001:db8::1")})
		time.Sleep(time.Second)
		require.Equal(t, 2, admitted("192.0.2.1"), "those that were refused did not count")
	})
}

func TestOneClientsMeterHoldsUpNoOther(t *testing.T) {
	quotas := quotasOf(t, produceQuota("", "*", 1))
	held, other := quotas.For(Produced, aliceSession, "held"), quotas.For(Produced, aliceSession, "other")
	require.Positive(t, other.Spend(100))
	m, _ := quotas.meters.lock(held.key)
	defer m.mutex.Unlock()
	require.Positive(t, other.Spend(100))
}

func TestAskingCostsNoAllocationWithoutAQuota(t *testing.T) {
	quotas := quotasOf(t, produceQuota("bob", "", 1))
	require.Zero(t, testing.AllocsPerRun(10, func() {
		quotas.For(RequestTime, aliceSession, "app").SpendTime(time.Second)
		quotas.AdmitConnection("192.0.2.1")
	}))
}
