package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// inFlight is what Kafka's producer allows itself on a connection.
const inFlight = 5

// turn is one server's go at a workload. It returns a figure for each of the workload's rows.
type turn func(t *testing.T, s *server) []float64

func perGB(cpu time.Duration, bytes int) float64 { return cpu.Seconds() / (float64(bytes) / 1e9) }
func rate(count int, wall time.Duration) float64 { return float64(count) / wall.Seconds() }
func microseconds(duration time.Duration) float64 {
	return float64(duration) / float64(time.Microsecond)
}
func megabytes(bytes int, wall time.Duration) float64 { return rate(bytes, wall) / 1e6 }

// produceAndFetch gives CPU per GB and MB/s, to produce and then to fetch.
func produceAndFetch(records, size int, codec protocol.Codec, batches int) turn {
	return func(t *testing.T, s *server) []float64 {
		load := newPayload(records, size, protocol.Builder{Codec: codec})
		topic, p, bytes := s.createTopic(t, 1), s.dial(t), batches*load.valueBytes
		request := encode(produceRequest(topic, 0, load.batch))
		produceWall, produceCPU := s.measure(t, func() { require.NoError(t, p.exchange(request, batches, 1, inFlight, risingOffsets(load))) })
		fetchWall, fetchCPU := s.measure(t, func() { require.NoError(t, p.drain(topic, 0, load, batches)) })
		return []float64{perGB(produceCPU, bytes), megabytes(bytes, produceWall), perGB(fetchCPU, bytes), megabytes(bytes, fetchWall)}
	}
}

// oneRecordRequests sends perWrite requests in each write, with up to depth writes unanswered.
func oneRecordRequests(count, perWrite, depth int) turn {
	return func(t *testing.T, s *server) []float64 {
		load := newPayload(1, 100, protocol.Builder{})
		topic, p := s.createTopic(t, 1), s.dial(t)
		request := encode(produceRequest(topic, 0, load.batch))
		wall, cpu := s.measure(t, func() { require.NoError(t, p.exchange(request, count, perWrite, depth, risingOffsets(load))) })
		require.NoError(t, p.drain(topic, 0, load, count))
		return []float64{rate(count, wall), microseconds(cpu) / float64(count)}
	}
}

// produceToConsume gives the p50 and p99 of the time from sending a record to a
// waiting consumer's having it, at 1,000 records a second.
func produceToConsume(t *testing.T, s *server) []float64 {
	const count = 1500
	load := newPayload(1, 100, protocol.Builder{})
	topic, producer, consumer := s.createTopic(t, 1), dial(t, s.addrs[0]), dial(t, s.addrs[0])
	sent, arrived := make([]time.Time, count), make([]time.Time, count)
	together(t, 3, func(role int) error {
		switch role {
		case 0:
			request := encode(produceRequest(topic, 0, load.batch))
			began := time.Now().Add(10 * time.Millisecond)
			for i := range sent {
				time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
				sent[i] = time.Now()
				if _, err := producer.Write(request); err != nil {
					return err
				}
			}
			return nil
		case 1:
			check := risingOffsets(load)
			for range count {
				reply, err := producer.receive()
				if err == nil {
					err = check(reply)
				}
				if err != nil {
					return err
				}
			}
			return nil
		default:
			return follow(consumer, topic, load, arrived)
		}
	})

	delays := make([]float64, count)
	for i := range delays {
		delays[i] = microseconds(arrived[i].Sub(sent[i]))
	}
	slices.Sort(delays)
	return []float64{delays[count/2], delays[count*99/100]}
}

// follow long-polls a partition, and notes when each offset arrives.
func follow(consumer *pipe, topic string, load payload, arrived []time.Time) error {
	for offset := int64(0); offset < int64(len(arrived)); {
		if _, err := consumer.Write(encode(fetchRequest(topic, 0, offset, 1<<20, 500*time.Millisecond))); err != nil {
			return err
		}
		next, _, err := consumer.receiveRecords(offset, load)
		if err != nil {
			return err
		}
		for now := time.Now(); offset < next; offset++ {
			arrived[offset] = now
		}
	}
	return nil
}

// flushEveryRecord has 16 producers each wait for one record at a time.
func flushEveryRecord(t *testing.T, s *server) []float64 {
	const producers, each = 16, 150
	load := newPayload(1, 100, protocol.Builder{})
	topic := s.createTopic(t, 1, kmsg.CreateTopicsRequestTopicConfig{Name: "flush.messages", Value: new("1")})
	request := encode(produceRequest(topic, 0, load.batch))
	var pipes []*pipe
	for range producers {
		pipes = append(pipes, dial(t, s.addrs[0]))
	}
	wall, _ := s.measure(t, func() {
		together(t, producers, func(i int) error { return pipes[i].exchange(request, each, 1, 1, risingOffsets(load)) })
	})
	require.NoError(t, pipes[0].drain(topic, 0, load, producers*each))
	return []float64{rate(producers*each, wall)}
}

// replicate has one producer for each of three partitions, each with its own leader.
func replicate(t *testing.T, s *server) []float64 {
	const batches = 2000
	load := newPayload(150, 100, protocol.Builder{})
	topic := s.createTopic(t, 3, kmsg.CreateTopicsRequestTopicConfig{Name: "min.insync.replicas", Value: new("2")})
	pipes := []*pipe{dial(t, s.addrs[0]), dial(t, s.addrs[1]), dial(t, s.addrs[2])}
	produce := func(batches int) {
		together(t, 3, func(i int) error {
			return pipes[i].exchange(encode(produceRequest(topic, i, load.batch)), batches, 1, inFlight, risingOffsets(load))
		})
	}
	// The followers may take a moment to find a new topic.
	produce(1)
	wall, cpu := s.measure(t, func() { produce(batches) })
	for _, address := range s.addrs {
		asked := &kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{{Topic: topic, Partitions: []int32{0, 1, 2}}}}
		replicas := wiretest.Ask[*kmsg.DescribeLogDirsResponse](t, wiretest.Dial(t, address), 2, asked).Dirs[0].Topics[0].Partitions
		require.Len(t, replicas, 3)
		for _, replica := range replicas {
			require.EqualValues(t, (1+batches)*len(load.batch), replica.Size, "a replica lacks acknowledged batches")
		}
	}
	together(t, 3, func(i int) error { return pipes[i].drain(topic, i, load, 1+batches) })
	described := wiretest.Ask[*kmsg.MetadataResponse](t, wiretest.Dial(t, s.addrs[0]), 9, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	for _, partition := range described.Topics[0].Partitions {
		require.Len(t, partition.ISR, 3, "a follower was left behind")
	}
	return []float64{megabytes(3*batches*load.valueBytes, wall), perGB(cpu, 3*batches*load.valueBytes)}
}
