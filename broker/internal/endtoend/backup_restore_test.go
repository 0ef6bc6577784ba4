package endtoend

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/internal/testkit/formats"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

func archivedBackup(t *testing.T) string {
	return filepath.Join(formats.Unpack(t, "backup-1.tar.zst"), "backup")
}

func TestBackupFormat1RestoresWhole(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	restored, err := broker.Restore{BackupDir: archivedBackup(t), DataDir: dir}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"the settings of broker 1 alone"}, restored.LeftBehind)

	o := open(t, dir, nil)
	o.checkAccess()
	o.checkCompacted()
	o.checkOffsets()
	o.checkOrders()
	assert.Equal(t, []string{"0 committed=1"}, o.committed("payments"))
	for _, c := range []struct {
		kind             kmsg.ConfigResourceType
		name, key, value string
	}{
		{kmsg.ConfigResourceTypeTopic, "late", "max.message.bytes", "12345"}, {kmsg.ConfigResourceTypeBroker, "", "log.retention.ms", "-1"},
		{kmsg.ConfigResourceTypeGroupConfig, "early", "consumer.session.timeout.ms", "50000"}, {kmsg.ConfigResourceTypeClientMetrics, "late", "interval.ms", "1000"},
	} {
		assert.Equal(t, c.value, o.setting(c.kind, c.name, c.key))
	}
	// A share group goes on from the first record that it had not finished with.
	reader := o.newClient(kgo.ShareGroup("share"), kgo.ConsumeTopics("jobs"))
	fetches := reader.PollFetches(o.ctx)
	require.NoError(t, fetches.Err())
	assert.Equal(t, "1 1=b", pairs(fetches.Records())[0])
	reader.Close()
	require.NoError(t, o.Close())

	open(t, dir, map[string]string{
		"listeners": "SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512", "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	}).checkLogins()
}

func (o *opened) setting(kind kmsg.ConfigResourceType, name, key string) string {
	described := wiretest.Ask[*kmsg.DescribeConfigsResponse](o.t, o.dial(), 4, &kmsg.DescribeConfigsRequest{
		Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name, ConfigNames: []string{key}}},
	}).Resources[0]
	require.Len(o.t, described.Configs, 1, key)
	return *described.Configs[0].Value
}

func TestRestoreThatIsRefusedLeavesNothing(t *testing.T) {
	t.Parallel()
	backupDir, dir := archivedBackup(t), filepath.Join(t.TempDir(), "data")
	restore := func() error {
		_, err := broker.Restore{BackupDir: backupDir, DataDir: dir}.Run(t.Context())
		return err
	}
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "mine"), 0o755))
	require.ErrorContains(t, restore(), "is not empty")
	require.DirExists(t, filepath.Join(dir, "mine"))
	require.NoError(t, os.RemoveAll(dir))

	files, err := filepath.Glob(filepath.Join(backupDir, "batches", "*"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		content[15] ^= 1 // in the leader epoch, which a batch's own CRC leaves out
		require.NoError(t, os.WriteFile(file, content, 0o600))
		require.ErrorContains(t, restore(), "is damaged, in "+file)
		require.NoDirExists(t, dir)
		content[15] ^= 1
		require.NoError(t, os.WriteFile(file, content, 0o600))
	}

	writer, err := archive.Begin(backupDir)
	require.NoError(t, err)
	writer.Previous.Metadata = metadata.Encode([]metadata.Record{&metadata.RemoveBrokerRecord{ID: 1}})
	require.NoError(t, writer.Commit(writer.Previous))
	require.NoError(t, writer.Close())
	require.ErrorContains(t, restore(), "RemoveBrokerRecord")
	require.NoDirExists(t, dir)
}

func TestRestoredBrokerGrowsIntoACluster(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 3)
	b.create(topic, 1, map[string]*string{"min.insync.replicas": new("2")})
	_, err := b.admin.CreateTopic(b.ctx, 1, 1, nil, "single")
	require.NoError(t, err)
	b.write(topic, "k=1")
	require.NoError(t, b.admin.CommitAllOffsets(b.ctx, "g", kadm.Offsets{topic: {0: {Topic: topic, At: 1, LeaderEpoch: -1}}}))
	b.take()
	require.NoError(t, b.Close())

	dir := t.TempDir()
	_, err = broker.Restore{BackupDir: b.dir, DataDir: filepath.Join(dir, "broker-1")}.Run(b.ctx)
	require.NoError(t, err)
	lone := withBackupDir(open(t, filepath.Join(dir, "broker-1"), nil), b.dir)
	lone.write(topic, "k=2")
	require.NoError(t, lone.Close())

	grown := openBrokers(t, dir, 3, nil)
	eventually(t, func(t *assert.CollectT) {
		topics, err := grown.admin.ListTopicsWithInternal(grown.ctx)
		require.NoError(t, err)
		for name, replicas := range map[string]int{topic: 3, "single": 1, protocol.ConsumerOffsetsTopic: 3} {
			assert.Len(t, topics[name].Partitions[0].ISR, replicas, name)
		}
	})
	assert.Equal(t, []string{"0 k=1", "1 k=2"}, grown.committed(topic))
	assert.EqualValues(t, 1, grown.committedOffset("g", topic))
}

func TestRestoredLogTakesNoNewProducerForAnOldOne(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create(topic, 1, nil)
	// As in a mirrored topic, these ids are none that the cluster gave out.
	for _, id := range []int64{1_000_000_000, 1_000_001_000, math.MaxInt64} {
		batch := build(protocol.Builder{Producer: &protocol.Producer{ID: id}}, "foreign")
		produced := wiretest.Ask[*kmsg.ProduceResponse](t, b.dial(), 9, &kmsg.ProduceRequest{
			Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}},
		})
		require.Zero(t, produced.Topics[0].Partitions[0].ErrorCode)
	}
	b.take()
	restored := b.restore()
	restored.write(topic, "k=own")
	assert.Contains(t, restored.committed(topic), "3 k=own")
}

func TestProducersOfOldRecordsLeaveRoomForNewOnes(t *testing.T) {
	t.Parallel()
	const producers = 5000
	var batches []byte
	for id := range int64(producers) {
		batch := build(protocol.Builder{Producer: &protocol.Producer{ID: id}}, "old")
		batch.Place(id, 0)
		batches = append(batches, batch...)
	}
	backupDir, dataDir := t.TempDir(), t.TempDir()
	writer, err := archive.Begin(backupDir)
	require.NoError(t, err)
	file, err := writer.NewFile().Append(batches, producers)
	require.NoError(t, err)
	// The log ends in offsets that compaction has emptied.
	saved := archive.Partition{EndOffset: producers + 3, Files: []archive.File{file}}
	require.NoError(t, writer.Commit(&archive.Manifest{ClusterID: "old", Topics: []archive.Topic{{Name: topic, ID: protocol.NewUUID(), Partitions: []archive.Partition{saved}}}}))
	require.NoError(t, writer.Close())
	_, err = broker.Restore{BackupDir: backupDir, DataDir: dataDir}.Run(t.Context())
	require.NoError(t, err)

	restored := withBackupDir(open(t, dataDir, settings{"klamm.max.producer.bytes": "1048576"}), backupDir)
	restored.write(topic, "k=new")
	assert.Equal(t, []string{"4999 =old", "5003 k=new"}, restored.committed(topic)[producers-1:])
}

func TestMirroredTopicRestoresAsAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	source, standby := newSide(t, brokertest.Topic(topic, 1)), newSide(t)
	standby.mirror(source)
	producer := source.transactor()
	source.begin(producer, topic)
	require.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
	source.begin(producer, topic)
	standby.awaitEnd(topic, 3)

	b := &backedUp{opened: &opened{t: t, ctx: bounded(t)}, dir: t.TempDir(), producer: connect(t, standby.addrs)}
	assert.Contains(t, b.take().LeftOut[0], "mirror")
	restored := b.restore()
	restored.write(topic, "k=own")
	assert.Equal(t, "4 k=own", restored.committed(topic)[1], "after one committed record, one aborted, and their markers")
}

func TestTopicKeepsTheRetentionThatItHadFromItsBroker(t *testing.T) {
	t.Parallel()
	b := withBackupDir(open(t, t.TempDir(), settings{"log.retention.hours": "1000"}), filepath.Join(t.TempDir(), "backup"))
	b.create(topic, 1, nil)
	b.create("own", 1, map[string]*string{"retention.ms": new("5")})
	b.take()
	restored := b.restore()
	assert.Equal(t, "3600000000", restored.setting(kmsg.ConfigResourceTypeTopic, topic, "retention.ms"))
	assert.Equal(t, "5", restored.setting(kmsg.ConfigResourceTypeTopic, "own", "retention.ms"))
}

func TestBackupNeedsTheRightsToAllThatItHolds(t *testing.T) {
	t.Parallel()
	v, dir := openVault(t), filepath.Join(t.TempDir(), "backup")
	const password = "a-password-of-the-brokers"
	altered, err := v.admin.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: "plugin.password", Value: new(password)}})
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	cluster := backup.Over(v.client("mallory"))
	for _, step := range []wire.Step{wire.ReadCatalog, wire.ReadLogs, wire.ReadGroups, wire.PauseCompaction, wire.ResumeCompaction, wire.HoldCommits, wire.ReleaseCommits} {
		require.ErrorIs(t, cluster.Ask(t.Context(), 1, wire.Question{Step: step}, new(any)), kerr.ClusterAuthorizationFailed, step)
	}

	allow := func(operation kadm.ACLOperation) *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:mallory").Operations(operation)
	}
	for _, right := range []struct {
		lacking string
		acl     *kadm.ACLBuilder
	}{
		{"ALTER on CLUSTER", allow(kadm.OpAlter).Clusters()}, {"DESCRIBE_CONFIGS on CLUSTER", allow(kadm.OpDescribeConfigs).Clusters()},
		{"READ on TOPIC", allow(kadm.OpRead).Topics("*")}, {"DESCRIBE_CONFIGS on TOPIC", allow(kadm.OpDescribeConfigs).Topics("*")},
		{"DESCRIBE on GROUP", allow(kadm.OpDescribe).Groups("*")},
	} {
		_, err := backup.Take(t.Context(), backup.Options{Cluster: cluster, Dir: dir, Patience: patience})
		require.ErrorContains(t, err, "needs "+right.lacking)
		require.NoDirExists(t, dir)
		v.grant(right.acl)
	}
	report, err := backup.Take(t.Context(), backup.Options{Cluster: cluster, Dir: dir, Patience: patience})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1}, []int{report.Topics, report.Groups})
	assert.Equal(t, []string{`the sensitive setting "plugin.password" of all brokers`, "delegation tokens (1)"}, report.LeftOut)
	reader, err := archive.Open(dir)
	require.NoError(t, err)
	defer reader.Close()
	assert.Contains(t, string(reader.Metadata), secretUser)
	assert.NotContains(t, string(reader.Metadata), password)
}
