package controller

import (
	"encoding/binary"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

type ids = []int32

// cluster is a controller whose records are committed at once.
type cluster struct {
	Controller
	t        require.TestingT
	warnings []string
	// ends is where each broker's log of topic "t" ends.
	ends map[int32]int64
}

// newCluster starts brokers 1 to brokers.
func newCluster(t require.TestingT, brokers int32, settings ...string) *cluster {
	loaded, _, err := config.Load(config.Sources{Overrides: pairs(settings)})
	require.NoError(t, err)
	c := &cluster{t: t, ends: map[int32]int64{}}
	var counter uint64
	c.Controller = Controller{
		Image:    metadata.Empty(),
		Settings: loaded,
		LogEnds:  map[int32]LogEnds{},
		NewID: func() (id protocol.UUID) {
			counter++
			binary.BigEndian.PutUint64(id[:], counter)
			return id
		},
		Warn: func(message string) { c.warnings = append(c.warnings, message) },
	}
	c.commit(c.Bootstrap("test"))
	for id := range brokers {
		c.join(id+1, "")
	}
	return c
}

func pairs(list []string) map[string]string {
	values := map[string]string{}
	for i := 0; i < len(list); i += 2 {
		values[list[i]] = list[i+1]
	}
	return values
}

// commit passes records through their encoding, as Raft does.
func (c *cluster) commit(records []metadata.Record) {
	records, err := metadata.Decode(metadata.Encode(records))
	require.NoError(c.t, err)
	change, err := c.Image.Apply(c.Image.Index()+1, records)
	require.NoError(c.t, err)
	c.Image = change.New
}

func (c *cluster) register(broker metadata.Broker, cleanEpoch int64) {
	broker.Incarnation = c.NewID()
	records, _, err := c.Register(broker, Disks{CleanEpoch: cleanEpoch}, StaticMinISR(c.Settings))
	require.NoError(c.t, err)
	c.commit(records)
}

func (c *cluster) join(id int32, rack string) {
	c.register(metadata.Broker{ID: id, Rack: rack, DirectoryID: c.NewID()}, -1)
	c.commit(c.Unfence(id))
}

func (c *cluster) fence(brokers ...int32) {
	for _, id := range brokers {
		c.commit(c.Fence(id))
	}
}

// These bring a broker back: after a clean shutdown, after kill -9, and with a new disk.
func (c *cluster) restartClean(id int32) {
	c.register(*c.Image.Broker(id), c.Image.Broker(id).Epoch)
	c.commit(c.Unfence(id))
}

func (c *cluster) restartUnclean(id int32) {
	c.register(*c.Image.Broker(id), -1)
	c.commit(c.Unfence(id))
}

func (c *cluster) restartWiped(id int32) { c.join(id, "") }

func ask[Response kmsg.Response](c *cluster, request kmsg.Request) Response {
	request.SetVersion(request.MaxVersion())
	records, response, err := c.Decide(request)
	require.NoError(c.t, err)
	c.commit(records)
	return response.(Response)
}

func newTopic(name string, partitions int32, replicas int16, settings ...string) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	for key, value := range pairs(settings) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return topic
}

func assigned(topic kmsg.CreateTopicsRequestTopic, partitions ...ids) kmsg.CreateTopicsRequestTopic {
	for index, replicas := range partitions {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(index), Replicas: replicas})
	}
	return topic
}

func (c *cluster) create(topic kmsg.CreateTopicsRequestTopic) error {
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	return kerr.ErrorForCode(ask[*kmsg.CreateTopicsResponse](c, request).Topics[0].ErrorCode)
}

// The rest act on the one partition of topic "t".

func (c *cluster) withPartition(replicas ids, settings ...string) *cluster {
	require.NoError(c.t, c.create(assigned(newTopic("t", -1, -1, settings...), replicas)))
	return c
}

func (c *cluster) state() *metadata.Partition { return c.Image.Topic("t").Partitions[0] }

// report has brokers say where their logs end, if the partition waits for that.
func (c *cluster) report(brokers ...int32) {
	for _, id := range brokers {
		c.reportEnd(id, metadata.LogEnd{Offset: c.ends[id]})
	}
}

func (c *cluster) reportEnd(id int32, end metadata.LogEnd) {
	if state := c.state(); state.AwaitsLogEnd(id) {
		end.TopicID, end.LeaderEpoch, end.PartitionEpoch = c.Image.Topic("t").ID, state.LeaderEpoch, state.PartitionEpoch
		c.LogEnds[id] = NewLogEnds(c.Image.Broker(id).Epoch, []metadata.LogEnd{end})
		c.commit(c.UseLogEnds(id))
	}
}

func (c *cluster) expect(leader int32, isr, elr ids) {
	if t, ok := c.t.(interface{ Helper() }); ok {
		t.Helper()
	}
	require.Equal(c.t, []any{leader, isr, elr}, []any{c.state().Leader, c.state().ISR, c.state().ELR}, "leader, ISR and ELR")
}

// proposal returns what the leader of a partition would send to have this ISR.
func (c *cluster) proposal(name string, index int32, isr ...int32) *kmsg.AlterPartitionRequest {
	topic := c.Image.Topic(name)
	state := topic.Partitions[index]
	partition := kmsg.AlterPartitionRequestTopicPartition{Partition: index, LeaderEpoch: state.LeaderEpoch, PartitionEpoch: state.PartitionEpoch}
	for _, id := range isr {
		partition.NewEpochISR = append(partition.NewEpochISR, kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: id, BrokerEpoch: c.Image.Broker(id).Epoch})
	}
	return &kmsg.AlterPartitionRequest{
		BrokerID: state.Leader, BrokerEpoch: c.Image.Broker(state.Leader).Epoch,
		Topics: []kmsg.AlterPartitionRequestTopic{{TopicID: topic.ID, Partitions: []kmsg.AlterPartitionRequestTopicPartition{partition}}},
	}
}

func (c *cluster) send(proposal *kmsg.AlterPartitionRequest) error {
	response := ask[*kmsg.AlterPartitionResponse](c, proposal)
	if response.ErrorCode != 0 {
		return kerr.ErrorForCode(response.ErrorCode)
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (c *cluster) propose(isr ...int32) error { return c.send(c.proposal("t", 0, isr...)) }

// reassign with no replicas cancels.
func (c *cluster) reassign(replicas ...int32) error {
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}}}
	return kerr.ErrorForCode(ask[*kmsg.AlterPartitionAssignmentsResponse](c, request).Topics[0].Partitions[0].ErrorCode)
}

func (c *cluster) elect(electionType int8) error {
	request := &kmsg.ElectLeadersRequest{ElectionType: electionType, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: ids{0}}}}
	return kerr.ErrorForCode(ask[*kmsg.ElectLeadersResponse](c, request).Topics[0].Partitions[0].ErrorCode)
}

// set with an empty value deletes the key.
func (c *cluster) set(kind kmsg.ConfigResourceType, name, key, value string) error {
	edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value}
	if value == "" {
		edit.Op = kmsg.IncrementalAlterConfigOpDelete
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: kind, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{edit}},
	}}
	return kerr.ErrorForCode(ask[*kmsg.IncrementalAlterConfigsResponse](c, request).Resources[0].ErrorCode)
}
