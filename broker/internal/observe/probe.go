package observe

import (
	"iter"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	// MaxProbes bounds the reading that one question can cause.
	MaxProbes = 2000

	unreadProbeBytes = 16 << 10
	keyProbeBytes    = 1 << 20
	keyProbeRecords  = 1000
	maxKeyBytes      = 100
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
	// Next is the offset of the first record, and Age its age by its own timestamp.
	Next int64
	Age  time.Duration
	// Of the Records that were looked at, Keyed had a key, and TopKeyed had TopKey.
	Records, Keyed, TopKeyed int
	// Bytes is the size of their keys and values.
	Bytes  int
	TopKey []byte
}

// read leaves out the probes that it cannot answer, as when leadership has just moved.
func (o *Observer) read(probes []Probe) (readings []Reading) {
	for _, probe := range probes[:min(len(probes), MaxProbes)] {
		if partition := o.options.Replicas.Partition(probe.TopicPartition); partition != nil {
			if log, err := partition.Log(); err == nil {
				if reading, err := readLog(log, probe); err == nil {
					readings = append(readings, reading)
				}
			}
		}
	}
	return readings
}

func readLog(log *storage.Log, probe Probe) (Reading, error) {
	read := storage.Read{Offset: max(probe.Offset, log.Offsets().Start), Bound: storage.ToLastStable, MaxBytes: unreadProbeBytes, MinOneBatch: true}
	open := protocol.Batch.Skim
	if probe.Keys {
		read.Bound, read.MaxBytes, open = storage.ToHighWatermark, keyProbeBytes, protocol.Batch.Records
	}
	fetched, err := log.Read(read)
	var data []byte
	if err == nil && fetched.Records != nil {
		data, err = fetched.Records.AppendTo(nil)
		fetched.Records.Release()
	}

	reading := Reading{Probe: probe, Nothing: !fetched.More}
	counts := map[string]int{}
	for record := range committed(data, read.Offset, fetched.Aborted, open) {
		if reading.Records++; reading.Records == 1 {
			reading.Nothing, reading.Next = false, record.Offset
			if record.Timestamp > 0 {
				reading.Age = max(time.Since(time.UnixMilli(record.Timestamp)), 0)
			}
		}
		if !probe.Keys {
			break
		}
		reading.Bytes += len(record.Key) + len(record.Value)
		if record.Key != nil {
			reading.Keyed++
			if counts[string(record.Key)]++; counts[string(record.Key)] > reading.TopKeyed {
				reading.TopKeyed++
				reading.TopKey = append(reading.TopKey[:0], record.Key[:min(len(record.Key), maxKeyBytes)]...)
			}
		}
		if reading.Records == keyProbeRecords {
			break
		}
	}
	return reading, err
}

// committed yields the records from offset on that a read_committed consumer would get.
func committed(batches []byte, offset int64, aborted []storage.AbortedTransaction, open func(protocol.Batch) *protocol.RecordReader) iter.Seq[*protocol.Record] {
	return func(yield func(*protocol.Record) bool) {
		for more := true; more && len(batches) > 0; {
			batch, rest, err := protocol.NextBatch(batches)
			if batches = rest; err != nil {
				return
			}
			if batch.IsControl() || slices.ContainsFunc(aborted, func(a storage.AbortedTransaction) bool {
				return a.ProducerID == batch.ProducerID() && a.FirstOffset <= batch.BaseOffset() && batch.BaseOffset() <= a.LastOffset
			}) {
				continue
			}
			records := open(batch)
			for record := records.Next(); more && record != nil; record = records.Next() {
				more = record.Offset < offset || yield(record)
			}
			more = records.Close() == nil && more
		}
	}
}
