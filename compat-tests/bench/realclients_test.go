package bench

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// Real clients run with their own defaults, and take most of the two cores, so
// it is the server's CPU that tells the servers apart.
const realRecords, realRecordBytes = 200_000, 1000

// fullCompiler gives the tools back the optimizing compiler, which tests go without.
const fullCompiler = "-XX:TieredStopAtLevel=4"

// javaPerfTests gives CPU per GB and the tool's own MB/s, to produce and then to consume.
func javaPerfTests(t *testing.T, s *server) []float64 {
	topic, classpath := s.createTopic(t, 1), rig.KafkaClasspath(t)
	run := func(tool, throughput string, args ...string) []float64 {
		var output string
		args = append([]string{fullCompiler, "org.apache.kafka.tools." + tool, "--bootstrap-server", s.addrs[0], "--topic", topic, "--num-records", strconv.Itoa(realRecords)}, args...)
		_, cpu := s.measure(t, func() { output = rig.Run(t, rig.Java(classpath, args...)) })
		lines := strings.Split(strings.TrimSpace(output), "\n")
		match := regexp.MustCompile(throughput).FindStringSubmatch(lines[len(lines)-1])
		require.NotNil(t, match, output)
		figure, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		return []float64{perGB(cpu, realRecords*realRecordBytes), figure}
	}
	count := strconv.Itoa(realRecords)
	return append(
		run("ProducerPerformance", `^`+count+` records sent, .*\(([\d.]+) MB/sec\)`, "--record-size", strconv.Itoa(realRecordBytes), "--throughput", "-1"),
		run("ConsumerPerformance", `, ([\d.]+), `+count+`, `)...)
}

// franzGo gives the same four figures for kgo.
func franzGo(t *testing.T, s *server) []float64 {
	const total = realRecords * realRecordBytes
	topic, value := s.createTopic(t, 1), make([]byte, realRecordBytes)
	client := newProducer(t, s, topic)
	produceWall, produceCPU := s.measure(t, func() { produceAll(t, client, realRecords) })
	fetchWall, fetchCPU := s.measure(t, func() {
		client.AddConsumeTopics(topic)
		for read := int64(0); read < realRecords; {
			fetches := client.PollFetches(t.Context())
			require.NoError(t, fetches.Err())
			for record := range fetches.RecordsAll() {
				if record.Offset != read || !bytes.Equal(record.Value, value) {
					require.FailNow(t, "a record is not the one that was sent", "offset %d", read)
				}
				read++
			}
		}
	})
	return []float64{perGB(produceCPU, total), megabytes(total, produceWall), perGB(fetchCPU, total), megabytes(total, fetchWall)}
}

func newProducer(t *testing.T, s *server, topic string) *kgo.Client {
	return rig.Client(t, s.addrs, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
}

func produceAll(t *testing.T, client *kgo.Client, count int) {
	value := make([]byte, realRecordBytes)
	for range count {
		client.Produce(t.Context(), &kgo.Record{Value: value}, func(_ *kgo.Record, err error) {
			if err != nil {
				assert.NoError(t, err)
			}
		})
	}
	require.NoError(t, client.Flush(t.Context()))
}

// replicationFactor gives the CPU that three brokers spend on kgo's records with three replicas, over that with one.
// Both store as many bytes, since a page costs more the first time that a virtual machine uses it.
func replicationFactor(t *testing.T, s *server) []float64 {
	spent := func(replicas int) float64 {
		var cpu time.Duration
		records := 3 * realRecords / 2 / replicas
		scoped(t, func(t *testing.T) {
			client := newProducer(t, s, s.createReplicated(t, 3, replicas))
			// The followers may take a moment to find a new topic.
			produceAll(t, client, 1000)
			_, cpu = s.measure(t, func() { produceAll(t, client, records) })
		})
		s.settle(t)
		return perGB(cpu, records*realRecordBytes)
	}
	return []float64{spent(3) / spent(1)}
}
