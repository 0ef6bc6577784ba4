package auth

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomAccessRecord(random *rand.Rand) metadata.Record {
	if random.IntN(4) == 0 {
		entity := map[string]*string{pick(random, metadata.UserEntity, metadata.ClientEntity): pick(random, nil, new("alice"))}
		values := pick(random, nil, map[string]float64{pick(random, metadata.ProducerByteRate, metadata.ConsumerByteRate): float64(1 + random.IntN(3))})
		return &metadata.QuotaRecord{Quota: metadata.Quota{Entity: entity, Values: values}}
	}
	name := pick(random, "ab", "a...", "b...", "ab...")
	record := pick(random, allowing(pick(random, opRead, opDescribe), name, forUser(pick(random, "User:alice", everyUser))), denying(opRead, name))
	if random.IntN(3) > 0 {
		return &metadata.RemoveACLRecord{ACL: record.(*metadata.ACLRecord).ACL}
	}
	return record
}

func TestGuardThatFollowsChangesEqualsOneThatLoadsTheResult(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(23, 0))
	first, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.ClusterRecord{ID: "c"}})
	require.NoError(t, err)
	follower, image, seen := enforcingGuard(t, "false"), first.New, first.New
	follower.Apply(first)
	for step := range 500 {
		change, err := image.Apply(image.Index()+1, []metadata.Record{randomAccessRecord(random), randomAccessRecord(random)})
		require.NoError(t, err)
		if image = change.New; random.IntN(3) == 0 {
			continue
		}
		if change.Old != seen {
			change = metadata.Diff(seen, image)
		}
		follower.Apply(change)
		seen = image

		fresh := enforcingGuard(t, "false")
		fresh.Apply(metadata.Diff(metadata.Empty(), image))
		require.Equal(t, maps.Collect(fresh.Quotas.rates.Range), maps.Collect(follower.Quotas.rates.Range), "step %d", step)
		want, got := fresh.acls.Load(), follower.acls.Load()
		require.Equal(t, want.patterns, got.patterns, "step %d", step)
		require.Equal(t, fmt.Sprint(want.prefixLengths), fmt.Sprint(got.prefixLengths), "step %d", step)
		require.Len(t, got.rules, len(want.rules), "step %d", step)
		for key, rules := range want.rules {
			require.ElementsMatch(t, rules, got.rules[key], "step %d", step)
		}
		for acl := range image.ACLs() {
			filter := metadata.ACLFilter{
				ResourceType: pick(random, kmsg.ACLResourceTypeAny, acl.ResourceType), ResourceName: &acl.ResourceName,
				PatternType: pick(random, kmsg.ACLResourcePatternTypeAny, acl.PatternType), Principal: pick(random, nil, &acl.Principal),
				Operation: acl.Operation, Permission: acl.Permission,
			}
			found := false
			for match := range image.MatchingACLs(filter) {
				found = found || match == acl
			}
			require.True(t, found, "step %d: %+v", step, acl)
		}
	}
}

func TestOneChangeAllocatesNoMoreBesideManyACLsAndQuotas(t *testing.T) {
	allocations := func(others int) float64 {
		records := []metadata.Record{&metadata.ClusterRecord{ID: "c"}}
		pair := func(name string) []metadata.Record {
			quota := metadata.Quota{Entity: map[string]*string{metadata.UserEntity: &name}, Values: map[string]float64{metadata.ProducerByteRate: 1}}
			return []metadata.Record{allowing(opRead, name), &metadata.QuotaRecord{Quota: quota}}
		}
		for i := range others {
			records = append(records, pair(fmt.Sprint("n", i))...)
		}
		change, err := metadata.Empty().Apply(1, records)
		require.NoError(t, err)
		guard := enforcingGuard(t, "false")
		guard.Apply(change)
		return testing.AllocsPerRun(20, func() {
			index := change.New.Index() + 1
			change, err = change.New.Apply(index, pair(fmt.Sprint("new", index)))
			require.NoError(t, err)
			guard.Apply(change)
		})
	}
	require.Less(t, allocations(5000), 2*allocations(500))
}
