package observe

import (
	"context"
	"time"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	// MaxProbes bounds the reading that one question can cause.
	MaxProbes = 2000

	keyProbeBytes   = 1 << 20
	keyProbeRecords = 1000
	maxKeyBytes     = 100
)

// Probe is a question that only a partition's log can answer: what waits at an
// offset or, with Keys set, which keys the records from there on have.
type Probe struct {
	protocol.TopicPartition
	Offset int64
	Keys   bool
}

// Reading answers a probe.
type Reading struct {
	Probe
	// Nothing says that no committed record lies between the offset and the last
	// stable one: only markers, aborted records, or gaps left by compaction.
	Nothing bool
	// Next is the offset of the first record to read, and Age its age by its own timestamp.
	Next int64
	Age  time.Duration
	// Of the Records that were looked at, Keyed had a key, and TopKeyed had TopKey.
	Records, Keyed, TopKeyed int
	// Bytes is the size of their keys and values.
	Bytes  int
	TopKey []byte
}

// read leaves out the probes that it cannot answer, as when leadership has just moved.
func (o *Observer) read(ctx context.Context, probes []Probe) (readings []Reading) {
	for _, probe := range probes[:min(len(probes), MaxProbes)] {
		answer := findUnread
		if probe.Keys {
			answer = sampleKeys
		}
		if partition := o.options.Replicas.Partition(probe.TopicPartition); partition != nil {
			if log, err := partition.Log(); err == nil {
				if reading, err := answer(ctx, log, probe); err == nil {
					readings = append(readings, reading)
				}
			}
		}
	}
	return readings
}

func readBatches(ctx context.Context, log *storage.Log, read storage.Read) (batches []byte, aborted []lag.Aborted, err error) {
	fetched, err := log.Read(ctx, read)
	if err != nil || fetched.Records == nil {
		return nil, nil, err
	}
	defer fetched.Records.Release()
	for _, transaction := range fetched.Aborted {
		aborted = append(aborted, lag.Aborted{ProducerID: transaction.ProducerID, FirstOffset: transaction.FirstOffset})
	}
	batches, err = fetched.Records.AppendTo(nil)
	return batches, aborted, err
}

func findUnread(ctx context.Context, log *storage.Log, probe Probe) (Reading, error) {
	offsets := log.Offsets()
	bounds := lag.Log{Start: offsets.Start, LastStable: offsets.LastStable, HighWatermark: offsets.HighWatermark}
	unread, err := bounds.FirstUnread(probe.Offset, func(offset int64, maxBytes int) ([]byte, []lag.Aborted, error) {
		return readBatches(ctx, log, storage.Read{Offset: offset, Bound: storage.ToLastStable, MaxBytes: maxBytes, MinOneBatch: true})
	})
	reading := Reading{Probe: probe, Nothing: unread.Offset >= offsets.LastStable, Next: unread.Offset}
	if unread.Timestamp > 0 {
		reading.Age = max(time.Since(time.UnixMilli(unread.Timestamp)), 0)
	}
	return reading, err
}

func sampleKeys(ctx context.Context, log *storage.Log, probe Probe) (Reading, error) {
	from := max(probe.Offset, log.Offsets().Start)
	batches, _, err := readBatches(ctx, log, storage.Read{Offset: from, Bound: storage.ToHighWatermark, MaxBytes: keyProbeBytes, MinOneBatch: true})
	reading, counts := Reading{Probe: probe}, map[string]int{}
	for reading.Records < keyProbeRecords {
		batch, rest, malformed := protocol.NextBatch(batches)
		if batches = rest; malformed != nil {
			break
		}
		if batch.IsControl() {
			continue
		}
		records := batch.Records()
		for record := records.Next(); record != nil && reading.Records < keyProbeRecords; record = records.Next() {
			if record.Offset >= from {
				reading.count(record, counts)
			}
		}
		if records.Close() != nil {
			break
		}
	}
	return reading, err
}

func (r *Reading) count(record *protocol.Record, counts map[string]int) {
	r.Records++
	r.Bytes += len(record.Key) + len(record.Value)
	if record.Key == nil {
		return
	}
	r.Keyed++
	if counts[string(record.Key)]++; counts[string(record.Key)] > r.TopKeyed {
		r.TopKeyed++
		r.TopKey = append(r.TopKey[:0], record.Key[:min(len(record.Key), maxKeyBytes)]...)
	}
}
