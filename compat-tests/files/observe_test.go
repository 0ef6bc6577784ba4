package files

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// read returns a topic's records and markers below an offset. Only partition 0 ever has any.
func read(t *testing.T, node *rig.Node, topic string, end int64, level kgo.IsolationLevel) (records []*kgo.Record) {
	client := rig.Client(t, []string{node.Addr}, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(level), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	defer client.Close()
	for ctx := patient(t); len(records) == 0 || records[len(records)-1].Offset < end-1; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// observe returns, by name, all that clients can see of the workload.
func observe(t *testing.T, node *rig.Node) map[string]any {
	ctx, admin := patient(t), kadm.NewClient(rig.Client(t, []string{node.Addr}))
	cluster, err := admin.Metadata(ctx)
	require.NoError(t, err)
	seen := map[string]any{"cluster": cluster.Cluster}
	for name, topic := range cluster.Topics {
		values := map[string]string{}
		described, err := admin.DescribeTopicConfigs(ctx, name)
		require.NoError(t, err)
		for _, setting := range described[0].Configs {
			if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
				values[setting.Key] = setting.MaybeValue()
			}
		}
		seen[name] = []any{topic.ID, len(topic.Partitions), values}
		if topic.IsInternal {
			continue
		}
		offset := func(listed kadm.ListedOffsets, err error) int64 {
			require.NoError(t, err)
			require.NoError(t, listed.Error())
			return listed[name][0].Offset
		}
		stable, end := offset(admin.ListCommittedOffsets(ctx, name)), offset(admin.ListEndOffsets(ctx, name))
		seen[name+" bounds"] = []int64{offset(admin.ListStartOffsets(ctx, name)), stable, end}
		seen[name+" records"] = describe(read(t, node, name, end, kgo.ReadUncommitted()))
		seen[name+" committed records"] = describe(read(t, node, name, stable, kgo.ReadCommitted()))
	}
	note := func(name string) func(any, error) {
		return func(value any, err error) {
			require.NoError(t, err, name)
			seen[name] = value
		}
	}
	for _, group := range []string{"billing", "classic", "modern", "exact"} {
		offsets, err := admin.FetchOffsets(ctx, group)
		note("offsets of "+group)(offsets.Offsets().Sorted(), err)
		require.NotEmpty(t, offsets, group)
	}
	groups, err := admin.ListGroups(ctx)
	note("groups")(groups.Groups(), err)
	note("users")(admin.DescribeUserSCRAMs(ctx))
	note("quotas")(admin.DescribeClientQuotas(ctx, false, nil))
	acls, err := admin.DescribeACLs(ctx, kadm.NewACLs().Allow().AllowHosts().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations())
	require.NoError(t, err)
	require.Len(t, acls[0].Described, 1)
	seen["ACLs"] = acls[0].Described
	return seen
}

func describe(records []*kgo.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d at %d: %q=%q %q, epoch %d, producer %d/%d, %v",
			r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers, r.LeaderEpoch, r.ProducerID, r.ProducerEpoch, r.Attrs))
	}
	return lines
}
