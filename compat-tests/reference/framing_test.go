package reference

import (
	"encoding/binary"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/reference/framing"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

const framingTopic = "framing"

// framingPartition is the one partition of a broker that the cases are sent to.
type framingPartition struct {
	t    *testing.T
	conn *wiretest.Conn
}

func newFramingPartition(t *testing.T, brokers *rig.Cluster) framingPartition {
	admin := kadm.NewClient(rig.Client(t, brokers.Addrs()))
	_, err := admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"retention.ms": new("-1")}, framingTopic)
	require.NoError(t, err)
	p := framingPartition{t, wiretest.Dial(t, brokers.Addrs()[0])}
	brokers.Nodes[0].Await("the partition to have its leader", func() bool { return p.fetch(0).ErrorCode == 0 })
	return p
}

func (p framingPartition) produce(batch []byte) kmsg.ProduceResponseTopicPartition {
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = 1, 30_000
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: framingTopic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}}
	return wiretest.Ask[*kmsg.ProduceResponse](p.t, p.conn, 9, request).Topics[0].Partitions[0]
}

func (p framingPartition) fetch(offset int64) kmsg.FetchResponseTopicPartition {
	request, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: framingTopic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return wiretest.Ask[*kmsg.FetchResponse](p.t, p.conn, 12, request).Topics[0].Partitions[0]
}

func TestBothAnswerEachFramingAlikeAndConsumersReadWhatKlammStores(t *testing.T) {
	klammBrokers := rig.StartKlamm(t, rig.Options{})
	kafka, klamm := newFramingPartition(t, rig.StartKafka(t, rig.Options{})), newFramingPartition(t, klammBrokers)
	var values []string
	for _, c := range framing.Cases() {
		assert.Equal(t, c.Refusal, kerr.TypedErrorForCode(kafka.produce(c.Batch).ErrorCode), "Kafka: %s", c.Name)
		ours := klamm.produce(c.Batch)
		if assert.Equal(t, c.Refusal, kerr.TypedErrorForCode(ours.ErrorCode), "Klamm: %s", c.Name); ours.ErrorCode != 0 {
			continue
		}
		for _, value := range c.Values {
			values = append(values, string(value))
		}
		stored := klamm.fetch(ours.BaseOffset).RecordBatches
		binary.BigEndian.PutUint64(stored, 0) // a producer's batch has the base offset 0
		assert.Zero(t, kafka.produce(stored).ErrorCode, "Kafka, given what Klamm stored of %s", c.Name)
	}

	address, count := klammBrokers.Addrs()[0], strconv.Itoa(len(values))
	for name, consumer := range map[string]*exec.Cmd{
		"Java": rig.Java(rig.KafkaClasspath(t), "org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", address,
			"--topic", framingTopic, "--partition", "0", "--offset", "earliest", "--max-messages", count, "--timeout-ms", "60000"),
		"klamm": exec.Command(rig.Binary(t), "consume", framingTopic, "-b", address, "-e"),
		"kcat":  exec.Command("kcat", "-b", address, "-C", "-t", framingTopic, "-e", "-q"),
	} {
		assert.True(t, strings.Contains(rig.Run(t, consumer), strings.Join(values, "\n")), "%s read other values", name)
	}
}
