package broker_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

const anyPort = "127.0.0.1:0"

func startBroker(t *testing.T, config broker.Config) *broker.Broker {
	t.Helper()
	running, err := broker.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, running.Close()) })
	return running
}

func describe(t *testing.T, addr string) *kmsg.MetadataResponse {
	return wiretest.Ask[*kmsg.MetadataResponse](t, wiretest.Dial(t, addr), 12, kmsg.NewPtrMetadataRequest())
}

func TestCloseLeavesNoGoroutineAndNoDirectory(t *testing.T) {
	for _, brokers := range []int{1, 3} {
		before := goleak.IgnoreCurrent()
		running := startBroker(t, broker.Config{Ephemeral: true, Listen: anyPort, Brokers: brokers,
			Topics: []broker.Topic{{Name: "orders", Replicas: int16(brokers)}}})
		// A coordinator may hear of its new topic after the broker that names it, so the client
		// needs its retries. Only its farewell to a broker that has gone is cut short.
		retryFor := func(int16) time.Duration {
			select {
			case <-running.Done():
				return time.Millisecond
			default:
				return time.Minute
			}
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(running.Addrs()...), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"),
			kgo.ProducerLinger(0), kgo.RetryTimeoutFn(retryFor))
		require.NoError(t, err)
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
		fetches := client.PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		require.Equal(t, 1, fetches.NumRecords())

		// The client is still in its group, with a fetch waiting.
		require.NoError(t, running.Close())
		client.Close()
		<-running.Done()
		goleak.VerifyNone(t, before)
		assert.NoDirExists(t, running.DataDirs()[0])
	}
}

func TestFailedStartLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	taken, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer taken.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	_, err = broker.Start(cancelled, broker.Config{Ephemeral: true, Listen: anyPort, Brokers: 3})
	assert.ErrorIs(t, err, context.Canceled)
	for cause, config := range map[string]broker.Config{
		"is already in use":           {Listen: taken.Addr().String()},
		`cannot create topic "wide"`:  {Listen: anyPort, Brokers: 2, Topics: []broker.Topic{{Name: "wide", Replicas: 3}}},
		`cannot create topic "a b"`:   {Listen: anyPort, Topics: []broker.Topic{{Name: "a b"}}},
		"num.partitions":              {Settings: map[string]string{"num.partitions": "many"}},
		`log level "loud"`:            {LogLevel: "loud"},
		"cannot run -1 brokers":       {Brokers: -1},
		"cannot run 1000 brokers":     {Brokers: 1000},
		"takes no data directory":     {DataDir: t.TempDir()},
		"there are not that many":     {Listen: "127.0.0.1:65535", Brokers: 2},
		"PLAINTEXT needs ports 19092": {Brokers: 2, Settings: map[string]string{"listeners": "PLAINTEXT://localhost:19092,CONTROLLER://localhost:19093", "controller.listener.names": "CONTROLLER"}},
	} {
		config.Ephemeral = true
		_, err := broker.Start(t.Context(), config)
		assert.ErrorContains(t, err, cause)
	}
}

func TestDataDirectoryIsNeverSplitAtAComma(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := broker.Start(t.Context(), broker.Config{Listen: anyPort, DataDir: filepath.Join(dir, "a,b")})
	require.ErrorContains(t, err, "has a comma")
	assert.NoDirExists(t, filepath.Join(dir, "a"))
}

func TestTopicsAreCreatedOnceAndSurviveARestart(t *testing.T) {
	t.Parallel()
	for _, brokers := range []int{1, 3} {
		config := broker.Config{DataDir: t.TempDir(), Listen: anyPort, Brokers: brokers,
			Topics:  []broker.Topic{{Name: "orders", Partitions: 3}, {Name: "orders"}},
			Environ: []string{"KAFKA_CREATE_TOPICS=audit:2:1"}}
		first := startBroker(t, config)
		before := describe(t, first.Addrs()[brokers-1])
		require.NoError(t, first.Close())

		config.Topics[0].Partitions = 9
		after := describe(t, startBroker(t, config).Addrs()[brokers-1])
		assert.Equal(t, before.ClusterID, after.ClusterID)
		assert.Len(t, after.Brokers, brokers)
		partitions := map[string]int{}
		for _, topic := range after.Topics {
			for _, partition := range topic.Partitions {
				assert.Positive(t, partition.Leader)
				partitions[*topic.Topic]++
			}
		}
		assert.Equal(t, map[string]int{"orders": 3, "audit": 2}, partitions)
	}
}

func TestLeadersAreSpreadAgainAfterTheWholeClusterRestarts(t *testing.T) {
	t.Parallel()
	config := broker.Config{DataDir: t.TempDir(), Listen: anyPort, Brokers: 3, Topics: []broker.Topic{{Name: "orders", Partitions: 6, Replicas: 3}}}
	require.NoError(t, startBroker(t, config).Close())
	addr := startBroker(t, config).Addrs()[0]
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, partition := range describe(t, addr).Topics[0].Partitions {
			assert.Equal(c, partition.Replicas[0], partition.Leader)
		}
	}, time.Minute, 100*time.Millisecond)
}

func TestEachBrokerAddsOneToItsIDAndAdvertisedPort(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	running := startBroker(t, broker.Config{DataDir: dir, Brokers: 3, Settings: map[string]string{
		"node.id":                   "7",
		"listeners":                 "PLAINTEXT://127.0.0.1:0,OUTSIDE://127.0.0.1:0,CONTROLLER://127.0.0.1:0",
		"advertised.listeners":      "PLAINTEXT://kafka.example:19092",
		"controller.listener.names": "CONTROLLER",
		"controller.quorum.voters":  "7@127.0.0.1:0",

		"inter.broker.listener.name":     "OUTSIDE",
		"listener.security.protocol.map": "OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT",
	}})
	brokers := describe(t, running.Addrs()[0]).Brokers
	require.Len(t, brokers, 3)
	for i, found := range brokers {
		assert.EqualValues(t, 7+i, found.NodeID)
		assert.EqualValues(t, 19092+i, found.Port)
		assert.Equal(t, filepath.Join(dir, "broker-"+strconv.Itoa(7+i)), running.DataDirs()[i])
	}
}

func TestLayoutThatWouldHideDataIsRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		made, asked int
		cause       string
	}{
		{1, 3, "holds the data of a single broker"},
		{3, 1, "holds broker-1"},
		{3, 2, "holds broker-3"},
	} {
		dir := t.TempDir()
		require.NoError(t, startBroker(t, broker.Config{DataDir: dir, Listen: anyPort, Brokers: test.made}).Close())
		before, _ := os.ReadDir(dir)
		_, err := broker.Start(t.Context(), broker.Config{DataDir: dir, Listen: anyPort, Brokers: test.asked})
		require.ErrorContains(t, err, test.cause)
		after, _ := os.ReadDir(dir)
		assert.Len(t, after, len(before))
	}
}

func TestMoreBrokersJoinTheClusterInADirectory(t *testing.T) {
	t.Parallel()
	config := broker.Config{DataDir: t.TempDir(), Listen: anyPort, Brokers: 2, Topics: []broker.Topic{{Name: "orders"}}}
	require.NoError(t, startBroker(t, config).Close())
	config.Brokers, config.Topics = 4, nil
	metadata := describe(t, startBroker(t, config).Addrs()[3])
	assert.Len(t, metadata.Brokers, 4)
	assert.Len(t, metadata.Topics, 1)
}
