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
		require.Len(t, quotas.meters, maxMeters+1)
		time.Sleep(24 * time.Hour)
		quotas.For(Produced, aliceSession, "later").Spend(1)
		require.Len(t, quotas.meters, 1)
	})
}
