package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/internal/testkit/formats"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// What is named early is in Raft's snapshot, and what is named late in its log.
var eras = []string{"early", "late"}

func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"stopped", "killed"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(formats.Unpack(t, "format-1.tar.zst"), ending)
			o := open(t, dir, nil)
			o.checkTopics()
			o.checkSettings()
			o.checkAccess()
			o.checkOrders()
			o.checkCompacted()
			o.checkIdempotence()
			o.checkTransactions()
			o.checkOffsets()
			o.checkClassicGroup()
			o.checkConsumerGroup()
			o.checkShareGroup()
			require.NoError(t, o.Close())
			identity, err := os.ReadFile(filepath.Join(dir, "klamm.json"))
			require.NoError(t, err)
			require.Contains(t, string(identity), `"format":2`, "the first release must refuse what it could misread")

			// What this release has made of the directory must open too.
			open(t, dir, map[string]string{
				"listeners": "SASL_PLAINTEXT://127.0.0.1:0", "inter.broker.listener.name": "SASL_PLAINTEXT",
				"sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512", "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-256",
			}).checkLogins()
		})
	}
}

func (o *opened) checkTopics() {
	cluster, err := o.admin.Metadata(o.ctx)
	require.NoError(o.t, err)
	require.Equal(o.t, "S2xhbW0ncy1mb3JtYXRzIQ", cluster.Cluster)
	sizes := map[string]int{}
	for name, topic := range cluster.Topics {
		sizes[name] = len(topic.Partitions)
		for _, p := range topic.Partitions {
			require.Equal(o.t, []any{int32(1), []int32{1}, []int32{1}}, []any{p.Leader, p.Replicas, p.ISR}, name)
		}
	}
	require.Equal(o.t, map[string]int{
		"early": 3, "late": 3, "orders": 2, "retries": 1, "latest": 1, "payments": 1, "jobs": 1,
		"__consumer_offsets": 3, "__transaction_state": 2, "__share_group_state": 2,
	}, sizes)

	levels := map[string]int16{}
	versions := wiretest.Ask[*kmsg.ApiVersionsResponse](o.t, o.dial(), 3, &kmsg.ApiVersionsRequest{ClientSoftwareName: "test", ClientSoftwareVersion: "1"})
	for _, feature := range versions.FinalizedFeatures {
		levels[feature.Name] = feature.MaxVersionLevel
	}
	require.Subset(o.t, levels, map[string]int16{
		"metadata.version": 33, "eligible.leader.replicas.version": 1, "group.version": 1, "share.version": 1, "transaction.version": 1,
	})
}

func (o *opened) checkSettings() {
	const topic, broker, group, metrics = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigResourceTypeClientMetrics
	conn := o.dial()
	for _, c := range []struct {
		kind             kmsg.ConfigResourceType
		name, key, value string
	}{
		{topic, "early", "max.message.bytes", "12345"}, {topic, "late", "max.message.bytes", "12345"}, {topic, "early", "flush.messages", "5"},
		{topic, "orders", "index.interval.bytes", "1"}, {topic, "latest", "cleanup.policy", "compact"},
		{topic, "__consumer_offsets", "cleanup.policy", "compact"},
		{broker, "", "log.retention.ms", "-1"}, {broker, "1", "max.connections", "777"},
		{group, "early", "consumer.session.timeout.ms", "50000"}, {group, "late", "consumer.session.timeout.ms", "50000"},
		{metrics, "early", "interval.ms", "1000"}, {metrics, "late", "interval.ms", "1000"},
	} {
		described := wiretest.Ask[*kmsg.DescribeConfigsResponse](o.t, conn, 4, &kmsg.DescribeConfigsRequest{
			Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: c.kind, ResourceName: c.name, ConfigNames: []string{c.key}}},
		}).Resources[0]
		require.Len(o.t, described.Configs, 1, c)
		require.Equal(o.t, &c.value, described.Configs[0].Value, c)
	}
}

func (o *opened) checkAccess() {
	var rules []string
	for _, r := range wiretest.Ask[*kmsg.DescribeACLsResponse](o.t, o.dial(), 3, &kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}).Resources {
		for _, acl := range r.ACLs {
			rules = append(rules, strings.TrimSpace(fmt.Sprintln(acl.PermissionType, acl.Principal, acl.Host, acl.Operation, r.ResourceType, r.ResourcePatternType, r.ResourceName)))
		}
	}
	require.ElementsMatch(o.t, []string{"ALLOW User:early * READ TOPIC PREFIXED early", "ALLOW User:late * READ TOPIC PREFIXED late"}, rules)

	quotas, err := o.admin.DescribeClientQuotas(o.ctx, false, nil)
	require.NoError(o.t, err)
	var users []string
	for _, quota := range quotas {
		require.Equal(o.t, kadm.ClientQuotaValues{{Key: "producer_byte_rate", Value: 1_000_000}}, quota.Values)
		require.Len(o.t, quota.Entity, 2)
		require.Contains(o.t, quota.Entity, kadm.ClientQuotaEntityComponent{Type: "client-id"})
		for _, component := range quota.Entity {
			if component.Type == "user" {
				users = append(users, *component.Name)
			}
		}
	}
	require.ElementsMatch(o.t, eras, users)

	credentials, err := o.admin.DescribeUserSCRAMs(o.ctx)
	require.NoError(o.t, err)
	require.Len(o.t, credentials, len(eras))
	for _, era := range eras {
		require.ElementsMatch(o.t, []kadm.CredInfo{{Mechanism: kadm.ScramSha256, Iterations: 4096}, {Mechanism: kadm.ScramSha512, Iterations: 4096}}, credentials[era].CredInfos)
	}
}

func (o *opened) checkLogins() {
	withPrefix := map[string][]string{"early": {"early"}, "late": {"late", "latest"}}
	for _, era := range eras {
		login := scram.Auth{User: era, Pass: era + "-secret"}
		for _, mechanism := range []sasl.Mechanism{login.AsSha256Mechanism(), login.AsSha512Mechanism()} {
			topics, err := kadm.NewClient(o.newClient(kgo.SASL(mechanism))).ListTopics(o.ctx)
			require.NoError(o.t, err)
			require.Equal(o.t, withPrefix[era], topics.Names(), "a user sees what the ACLs allow")
		}
	}
}
