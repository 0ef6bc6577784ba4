package endtoend

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func startShop(t *testing.T, options ...brokertest.Option) *brokertest.Cluster {
	return brokertest.Start(t, append(options, brokertest.Apply(seedFile(t, shopSeed)))...)
}

func produceValue(t *testing.T, client *kgo.Client, name, value string) {
	t.Helper()
	require.NoError(t, client.ProduceSync(bounded(t), &kgo.Record{Topic: name, Key: []byte("k"), Value: []byte(value)}).FirstErr())
}

func TestResetLeavesTheSeededStateAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, brokers := range []int{1, 3} {
		t.Run(fmt.Sprint(brokers), func(t *testing.T) {
			t.Parallel()
			cluster := startShop(t, brokertest.Brokers(brokers), brokertest.Faults(), brokertest.Topic("grown", 1), brokertest.Topic("gone", 2))
			ctx, client := bounded(t), connect(t, cluster.Addrs(), kgo.AllowAutoTopicCreation())
			admin := kadm.NewClient(client)
			must := func(_ any, err error) { t.Helper(); require.NoError(t, err) }
			for _, name := range []string{"t", "orders", "later"} {
				produceValue(t, client, name, "dirt")
			}
			must(admin.UpdatePartitions(ctx, 3, "grown"))
			must(admin.DeleteTopic(ctx, "gone"))
			must(admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: new("5000000")}}, "t"))
			must(admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "message.max.bytes", Value: new("5000")}}))
			must(admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
				Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("c")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e6}},
			}}))
			require.NoError(t, admin.CommitAllOffsets(ctx, "g", kadm.OffsetsList{{Topic: "t", At: 1}}.Offsets()))
			abandoned := connect(t, cluster.Addrs(), kgo.TransactionalID("abandoned"))
			require.NoError(t, abandoned.BeginTransaction())
			produceValue(t, abandoned, "t", "open")
			must(cluster.Faults().Disturb(broker.Requests{API: "Produce", Error: "INVALID_RECORD"}))
			require.NoError(t, cluster.Faults().Stop(1))

			require.NoError(t, cluster.Reset(ctx))

			admin = kadm.NewClient(connect(t, cluster.Addrs()))
			topics, err := admin.ListTopics(ctx)
			require.NoError(t, err)
			shapes := map[string]int{}
			for name, detail := range topics {
				shapes[name] = len(detail.Partitions)
			}
			require.Equal(t, map[string]int{"t": 1, "orders": 2, "grown": 1, "gone": 2, "_schemas": 1}, shapes)
			topics, err = kadm.NewClient(connect(t, cluster.Addrs())).ListTopics(ctx, "later")
			require.NoError(t, err)
			require.ErrorIs(t, topics["later"].Err, kerr.UnknownTopicOrPartition)
			configs, err := admin.DescribeTopicConfigs(ctx, "t")
			require.NoError(t, err)
			values := settings{}
			for _, config := range configs[0].Configs {
				values[config.Key] = config.MaybeValue()
			}
			require.Equal(t, []string{"3600000", "1048588"}, []string{values["retention.ms"], values["max.message.bytes"]})
			groups, err := admin.ListGroups(ctx)
			require.NoError(t, err)
			require.Empty(t, groups)
			quotas, err := admin.DescribeClientQuotas(ctx, false, nil)
			require.NoError(t, err)
			require.Empty(t, quotas)
			open, err := admin.ListTransactions(ctx, nil, []string{"Ongoing"})
			require.NoError(t, err)
			require.Empty(t, slices.Collect(maps.Keys(open)))
			require.Equal(t, []string{"one", "two"}, heldIn(t, cluster.Addrs(), "t"))
			const encoded = "\x00\x00\x00\x00\x01\x0e"
			require.Equal(t, []string{encoded}, pollUntil(t, connect(t, cluster.Addrs(), kgo.ConsumeTopics("orders")), encoded))
		})
	}
}

func TestClientsGoOnThroughAReset(t *testing.T) {
	t.Parallel()
	for name, seeded := range map[string][]string{"t": {"one", "two"}, "made-on-first-use": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := startShop(t)
			producer := connect(t, cluster.Addrs(), kgo.AllowAutoTopicCreation(), kgo.StopProducerOnDataLossDetected())
			produceValue(t, producer, name, "first")
			consumer := connect(t, cluster.Addrs(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics(name), kgo.DisableAutoCommit())
			pollUntil(t, consumer, "first")
			for round := range 3 {
				require.NoError(t, consumer.CommitUncommittedOffsets(bounded(t)))
				require.NoError(t, cluster.Reset(bounded(t)))
				committed, err := kadm.NewClient(producer).FetchOffsets(bounded(t), "g")
				require.NoError(t, err)
				require.Empty(t, committed)
				value := fmt.Sprint("round ", round)
				produceValue(t, producer, name, value)
				require.Equal(t, append(seeded, value), pollUntil(t, consumer, value))
			}
			require.Equal(t, append(seeded, "round 2"), heldIn(t, cluster.Addrs(), name))
		})
	}
}

func TestConsumerThatLagsAtAResetMissesNothingAfterIt(t *testing.T) {
	t.Parallel()
	cluster := startShop(t)
	producer := connect(t, cluster.Addrs())
	require.NoError(t, cluster.Reset(bounded(t)))
	produceValue(t, producer, "t", "new")
	lagging := connect(t, cluster.Addrs(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"t": {0: kgo.NewOffset().At(1)}}))
	require.Equal(t, []string{"one", "two", "new"}, pollUntil(t, lagging, "new"))
}

func TestTopicThatAResetRemovedCanBeCreatedAgain(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t)
	ctx, client := bounded(t), connect(t, cluster.Addrs(), kgo.StopProducerOnDataLossDetected())
	admin := kadm.NewClient(client)
	first, err := admin.CreateTopic(ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "later")
	require.NoError(t, err)
	produceValue(t, client, "later", "old")

	require.NoError(t, cluster.Reset(ctx))
	_, err = admin.CreateTopic(ctx, 1, 1, map[string]*string{"retention.ms": new("soon")}, "later")
	require.ErrorIs(t, err, kerr.InvalidConfig)
	second, err := admin.CreateTopic(ctx, 1, 1, nil, "later")
	require.NoError(t, err)
	require.Equal(t, first.ID, second.ID)
	require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "later", Value: []byte("with no key")}).FirstErr())
	require.Equal(t, []string{"with no key"}, heldIn(t, cluster.Addrs(), "later"))
	_, err = admin.CreateTopic(ctx, 1, 1, nil, "later")
	require.ErrorIs(t, err, kerr.TopicAlreadyExists)

	require.NoError(t, cluster.Reset(ctx))
	third, err := admin.CreateTopic(ctx, 4, 1, nil, "later")
	require.NoError(t, err)
	require.EqualValues(t, 4, third.NumPartitions)
}

func TestTransactionGoesOnThroughAReset(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"KIP-890": kversion.Stable(), "older flow": kversion.V3_5_0()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := startShop(t)
			producer := connect(t, cluster.Addrs(), kgo.TransactionalID("app"), kgo.MaxVersions(versions))
			for _, c := range []struct {
				after []string
				end   kgo.TransactionEndTry
			}{{nil, kgo.TryCommit}, {[]string{"after"}, kgo.TryCommit}, {nil, kgo.TryAbort}, {[]string{"again"}, kgo.TryCommit}} {
				require.NoError(t, producer.BeginTransaction())
				produceValue(t, producer, "t", "before")
				require.NoError(t, cluster.Reset(bounded(t)))
				for _, value := range c.after {
					produceValue(t, producer, "t", value)
				}
				require.NoError(t, producer.EndTransaction(bounded(t), c.end))
				require.Equal(t, append([]string{"one", "two"}, c.after...), heldIn(t, cluster.Addrs(), "t"))
			}
		})
	}
}

func TestSchemaIDKeepsItsMeaningThroughAReset(t *testing.T) {
	t.Parallel()
	cluster := startShop(t, brokertest.Brokers(3), brokertest.Registry())
	registry, err := sr.NewClient(sr.URLs(cluster.RegistryURL()), sr.HTTPClient(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}))
	require.NoError(t, err)
	ctx := bounded(t)
	cached, err := registry.CreateSchema(ctx, "later-value", sr.Schema{Schema: `"string"`})
	require.NoError(t, err)
	for _, how := range []sr.DeleteHow{sr.SoftDelete, sr.HardDelete} {
		_, err = registry.DeleteSubject(ctx, "orders-value", how)
		require.NoError(t, err)
	}
	require.NoError(t, registry.SetMode(ctx, sr.ModeReadOnly)[0].Err)

	require.NoError(t, cluster.Reset(ctx))
	subjects, err := registry.Subjects(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"orders-value"}, subjects)
	require.Equal(t, sr.CompatFull, registry.Compatibility(ctx, "orders-value")[0].Level)
	other, err := registry.CreateSchema(ctx, "later-value", sr.Schema{Schema: `"long"`})
	require.NoError(t, err)
	require.NotEqual(t, cached.ID, other.ID)
	for id, text := range map[int]string{1: orderSchema, cached.ID: `"string"`} {
		found, err := registry.SchemaByID(ctx, id)
		require.NoError(t, err)
		require.Equal(t, text, found.Schema)
	}
}

// BenchmarkReset has ten topics of three partitions with ten seeded records each. Before
// each reset, a client writes to all of them, creates another, and commits an offset.
func BenchmarkReset(b *testing.B) {
	text := "topics:\n"
	for i := range 10 {
		text += fmt.Sprintf("  - name: t%d\n    partitions: 3\n    records:\n%s", i, strings.Repeat("      - value: v\n", 10))
	}
	for _, brokers := range []int{1, 3} {
		b.Run(fmt.Sprint("brokers=", brokers), func(b *testing.B) {
			cluster := brokertest.Start(b, brokertest.Brokers(brokers), brokertest.Apply(seedFile(b, text)))
			client := connect(b, cluster.Addrs(), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
			for b.Loop() {
				b.StopTimer()
				for i := range 11 {
					require.NoError(b, client.ProduceSync(b.Context(), &kgo.Record{Topic: fmt.Sprint("t", i), Value: []byte("v")}).FirstErr())
				}
				require.NoError(b, kadm.NewClient(client).CommitAllOffsets(b.Context(), "g", kadm.OffsetsList{{Topic: "t0", At: 1}}.Offsets()))
				b.StartTimer()
				require.NoError(b, cluster.Reset(b.Context()))
			}
		})
	}
}
