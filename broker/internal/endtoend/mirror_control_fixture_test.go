package endtoend

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// side is one of a mirror's two clusters.
type side struct {
	t     *testing.T
	addrs []string
	*brokertest.Cluster
	client *kgo.Client
	admin  *kadm.Client
}

func newSide(t *testing.T, options ...brokertest.Option) side {
	cluster := brokertest.Start(t, append(options, brokertest.Setting("offsets.topic.num.partitions", "2"), brokertest.Setting("transaction.state.log.num.partitions", "1"))...)
	s := sideAt(t, cluster.Addrs()...)
	s.Cluster = cluster
	return s
}

func sideAt(t *testing.T, addrs ...string) side {
	client := connect(t, addrs, append(mirroradmin.ClientOptions(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...)
	return side{t: t, addrs: addrs, client: client, admin: kadm.NewClient(client)}
}

// mirror creates the mirror "m" of a source.
func (s side) mirror(source side, patterns ...string) mirroradmin.Status {
	request := mirroradmin.Request{Action: mirroradmin.Create, Name: "m", From: strings.Join(source.addrs, ","), Topics: patterns}
	response, err := request.Send(bounded(s.t), s.client)
	require.NoError(s.t, err)
	return response.Mirrors[0]
}

func (s side) mirrorStatus(t require.TestingT) mirroradmin.Status {
	response, err := (&mirroradmin.Request{Action: mirroradmin.Describe, Name: "m"}).Send(s.t.Context(), s.client)
	require.NoError(t, err)
	return response.Mirrors[0]
}

// promote asks until the promotion is done, or goOn has had enough.
func (s side) promote(request mirroradmin.Request, goOn func(mirroradmin.Promotion) bool) (mirroradmin.Promotion, error) {
	request.Action, request.Name, request.Attempt = mirroradmin.Promote, "m", protocol.NewUUID()
	for ctx := bounded(s.t); ; {
		response, err := request.Send(ctx, s.client.SeedBrokers()[0])
		if err != nil {
			return mirroradmin.Promotion{}, err
		}
		if response.Promotion.Done || goOn != nil && !goOn(response.Promotion) {
			return response.Promotion, nil
		}
	}
}

func (s side) mustPromote(patterns ...string) mirroradmin.Promotion {
	promotion, err := s.promote(mirroradmin.Request{Topics: patterns}, nil)
	require.NoError(s.t, err)
	return promotion
}

func (s side) write(client *kgo.Client, topic string, count int) {
	var records []*kgo.Record
	for i := range count {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(strconv.Itoa(i))})
	}
	require.NoError(s.t, client.ProduceSync(bounded(s.t), records...).FirstErr())
}

func (s side) commit(group, topic string, offset int64) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: 7, Metadata: "note"})
	require.NoError(s.t, s.admin.CommitAllOffsets(bounded(s.t), group, offsets))
}

// committed returns a group's offset in a topic's first partition, which is -1 if it has none.
func (s side) committed(t require.TestingT, group, topic string) kadm.Offset {
	// A client that has known a coordinator before it was killed keeps asking there.
	client, err := kgo.NewClient(kgo.SeedBrokers(s.addrs...))
	require.NoError(t, err)
	defer client.Close()
	offsets, err := kadm.NewClient(client).FetchOffsets(s.t.Context(), group)
	require.NoError(t, err)
	if found, ok := offsets.Lookup(topic, 0); ok {
		return kadm.Offset{At: found.At, LeaderEpoch: found.LeaderEpoch, Metadata: found.Metadata}
	}
	return kadm.Offset{At: -1}
}

func (s side) awaitCommitted(group, topic string, offset int64) {
	s.t.Helper()
	eventually(s.t, func(t *assert.CollectT) { assert.Equal(t, offset, s.committed(t, group, topic).At) })
}

func (s side) awaitEnd(topic string, offset int64) {
	s.t.Helper()
	eventually(s.t, func(t *assert.CollectT) {
		ends, err := s.admin.ListEndOffsets(s.t.Context(), topic)
		require.NoError(t, err)
		assert.Equal(t, offset, ends[topic][0].Offset)
	})
}

// countCommitted writes a last record to a promoted topic, and counts those that read_committed sees before it.
func (s side) countCommitted(topic string) (count int) {
	require.NoError(s.t, s.client.ProduceSync(bounded(s.t), &kgo.Record{Topic: topic, Value: []byte("last")}).FirstErr())
	consumer := connect(s.t, s.addrs, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for ctx := bounded(s.t); ; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(s.t, fetches.Err())
		for _, record := range fetches.Records() {
			if string(record.Value) == "last" {
				return count
			}
			count++
		}
	}
}

func statesOf(status mirroradmin.Status) map[string]string {
	states := map[string]string{}
	for _, topic := range status.Topics {
		states[topic.Name] = topic.State
	}
	return states
}
