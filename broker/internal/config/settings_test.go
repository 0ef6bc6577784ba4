package config

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

func TestRetentionFollowsItsSynonymsInOrder(t *testing.T) {
	retention := func(s *Settings, overrides string) int64 {
		return setting.TopicRetentionMs.Get(s.Topic(pairs(overrides)))
	}
	static := load(t, "log.retention.hours=2 log.retention.minutes=3")
	require.EqualValues(t, 180_000, retention(static, ""))
	require.EqualValues(t, 5, retention(static.WithDynamic(pairs("log.retention.ms=5"), nil), ""))
	require.EqualValues(t, 6, retention(static.WithDynamic(pairs("log.retention.ms=5"), pairs("log.retention.ms=6")), ""))
	require.EqualValues(t, 7, retention(static, "retention.ms=7"))
	require.EqualValues(t, 180_000, retention(static, "retention.ms=nonsense"))
	require.EqualValues(t, -1, retention(load(t, "log.retention.hours=-1"), ""))
	require.EqualValues(t, int64(math.MaxInt64), setting.TopicFlushMs.Get(static.Topic(nil)))
}

func TestInternalSegmentSizeStandsForTheUsualOne(t *testing.T) {
	topic := load(t, "").Topic(pairs("internal.segment.bytes=100"))
	require.Equal(t, 100, setting.TopicSegmentBytes.Get(topic))
	require.Equal(t, "1073741824", *entry(t, topic.Describe(), "segment.bytes").Value)
}

func TestGroupValuesStayWithinTheBrokersBounds(t *testing.T) {
	group := load(t, "").Group(pairs("consumer.session.timeout.ms=1 share.delivery.count.limit=99"))
	require.Equal(t, 45*time.Second, setting.ConsumerSessionTimeoutMs.Get(group))
	require.Equal(t, 10, setting.ShareDeliveryCountLimit.Get(group))
}

func entry(t *testing.T, entries []Entry, name string) Entry {
	t.Helper()
	at := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
	require.GreaterOrEqual(t, at, 0, name)
	return entries[at]
}

func TestDescribeGivesEachValueItsSource(t *testing.T) {
	broker := load(t, "log.segment.bytes=2000000 log.retention.hours=1 log.cleaner.min.cleanable.ratio=1e-4").WithDynamic(pairs("log.segment.bytes=3000000"), nil)
	topic := broker.Topic(pairs("segment.bytes=4000000")).Describe()
	require.Equal(t, []Synonym{
		{"segment.bytes", new("4000000"), kmsg.ConfigSourceDynamicTopicConfig},
		{"log.segment.bytes", new("3000000"), kmsg.ConfigSourceDynamicDefaultBrokerConfig},
		{"log.segment.bytes", new("2000000"), kmsg.ConfigSourceStaticBrokerConfig},
		{"log.segment.bytes", new("1073741824"), kmsg.ConfigSourceDefaultConfig},
	}, entry(t, topic, "segment.bytes").Synonyms)
	require.Equal(t, "3600000", *entry(t, topic, "retention.ms").Value)
	require.Equal(t, "1.0E-4", *entry(t, topic, "min.cleanable.dirty.ratio").Value)
	require.Nil(t, entry(t, broker.Describe(), "log.retention.ms").Value)
	require.Len(t, broker.DescribeClusterWide(), 1)
}

func TestSecretsAndUnknownValuesAreWithheld(t *testing.T) {
	secrets := "ssl.key.password=x listener.name.a.plain.sasl.jaas.config=x plugin.token=x"
	broker := load(t, secrets).WithDynamic(pairs(secrets), pairs(secrets))
	for name := range pairs(secrets) {
		for _, entries := range [][]Entry{broker.Describe(), broker.DescribeClusterWide()} {
			e := entry(t, entries, name)
			require.True(t, e.Sensitive)
			require.Nil(t, e.Value)
			for _, synonym := range e.Synonyms {
				require.Nil(t, synonym.Value)
			}
		}
	}
	for _, e := range broker.Explain() {
		require.NotEqual(t, "x", e.Value, e.Name)
	}
}

func TestWhatIsDescribedCanBeWrittenBack(t *testing.T) {
	broker := load(t, "")
	for kind, settings := range map[kmsg.ConfigResourceType]*Settings{
		kmsg.ConfigResourceTypeTopic: broker.Topic(nil).values, kmsg.ConfigResourceTypeGroupConfig: broker.Group(nil).values,
	} {
		values := map[string]string{}
		for _, e := range settings.Describe() {
			values[e.Name] = *e.Value
		}
		require.NoError(t, broker.Check(kind, "name", values))
	}
}

func TestCheckAnswersWithKafkasCodes(t *testing.T) {
	const topic, broker, group = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeGroupConfig
	settings := load(t, "")
	for _, c := range []struct {
		kind         kmsg.ConfigResourceType
		name, values string
		want         error
	}{
		{topic, "t", "cleanup.policy= retention.ms=-1", nil},
		{topic, "t", "retention=1", kerr.InvalidConfig},
		{topic, "t", "compression.type=GZIP", kerr.InvalidConfig},
		{topic, "t", "remote.storage.enable=true", kerr.InvalidConfig},
		{topic, "t", "min.compaction.lag.ms=2 max.compaction.lag.ms=1", kerr.InvalidConfig},
		{topic, "a/b", "", kerr.InvalidTopicException},
		{topic, "", "", kerr.InvalidRequest},
		{broker, "1", "plugin.key=1 listener.name.a.ssl.keystore.type=PEM", nil},
		{broker, "1", "num.partitions=2", kerr.InvalidRequest},
		{broker, "1", "log.retention.ms=x", kerr.InvalidRequest},
		{broker, "1", "ssl.keystore.type=PEM", kerr.InvalidRequest},
		{broker, "1", "cordoned.log.dirs=/elsewhere", kerr.InvalidRequest},
		{broker, "", "listener.name.a.ssl.keystore.type=PEM", kerr.InvalidRequest},
		{broker, "one", "", kerr.InvalidRequest},
		{group, "g", "share.auto.offset.reset=by_duration:P1DT2.5S", nil},
		{group, "g", "share.auto.offset.reset=by_duration:PT", kerr.InvalidConfig},
		{group, "g", "consumer.session.timeout.ms=1000", kerr.InvalidConfig},
		{kmsg.ConfigResourceTypeUnknown, "x", "", kerr.InvalidRequest},
	} {
		require.ErrorIs(t, settings.Check(c.kind, c.name, pairs(c.values)), c.want, "%v", c)
	}
}

func TestListsAreEditedFromTheirDefault(t *testing.T) {
	const topic = kmsg.ConfigResourceTypeTopic
	settings := load(t, "")
	appended, err := settings.Alter(topic, nil, kmsg.IncrementalAlterConfigOpAppend, "cleanup.policy", new("compact,delete"))
	require.NoError(t, err)
	subtracted, err := settings.Alter(topic, appended, kmsg.IncrementalAlterConfigOpSubtract, "cleanup.policy", new("delete"))
	require.NoError(t, err)
	require.Equal(t, pairs("cleanup.policy=delete,compact"), appended)
	require.Equal(t, pairs("cleanup.policy=compact"), subtracted)

	_, err = settings.Alter(topic, nil, kmsg.IncrementalAlterConfigOpAppend, "retention.ms", new("1"))
	require.ErrorIs(t, err, kerr.InvalidConfig)
	_, err = settings.Alter(topic, nil, kmsg.IncrementalAlterConfigOpSet, "retention.ms", nil)
	require.ErrorIs(t, err, kerr.InvalidRequest)
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, _, err := Load(Sources{}); err != nil {
			b.Fatal(err)
		}
	}
}
