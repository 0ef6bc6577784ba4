package producers

import (
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

const (
	snapshotVersion     = 1
	snapshotHeaderBytes = 10
	snapshotEntryBytes  = 46

	writeTimeEntry = -2
	// promotedEntry stands in for writeTimeEntry if the producer is Promoted.
	promotedEntry = -3
	// unknownWriteTime is a producer's lastWriteMs if the file has no such entry.
	unknownWriteTime = 0
)

// Encode returns the content of a snapshot file.
func (ps Table) Encode() []byte {
	body := make([]byte, 4)
	for _, id := range slices.Sorted(maps.Keys(ps)) {
		p, kind := ps[id], int64(writeTimeEntry)
		if p.Promoted {
			kind = promotedEntry
		}
		body = p.appendEntry(body, id, BatchMetadata{
			LastSequence: int32(p.lastWriteMs >> 32), OffsetDelta: int32(p.lastWriteMs), LastOffset: kind, Timestamp: p.LastTimestamp,
		})
		batches := p.Batches
		if len(batches) == 0 {
			batches = []BatchMetadata{{LastSequence: -1, LastOffset: -1}}
		}
		for i, batch := range batches {
			if i == len(batches)-1 {
				batch.Timestamp = p.LastTimestamp
			}
			body = p.appendEntry(body, id, batch)
		}
	}
	kbin.AppendInt32(body[:0], int32(len(body)/snapshotEntryBytes))
	return format.AddChecksum(snapshotVersion, body)
}

func (p *Producer) appendEntry(body []byte, id int64, batch BatchMetadata) []byte {
	body = kbin.AppendInt16(kbin.AppendInt64(body, id), p.Epoch)
	body = kbin.AppendInt64(kbin.AppendInt32(body, batch.LastSequence), batch.LastOffset)
	body = kbin.AppendInt64(kbin.AppendInt32(body, batch.OffsetDelta), batch.Timestamp)
	return kbin.AppendInt64(kbin.AppendInt32(body, p.CoordinatorEpoch), p.TransactionStart)
}

// DecodeSnapshot undoes [Table.Encode], and reads Kafka's snapshots too.
func DecodeSnapshot(data []byte) (Table, error) {
	body, err := format.StripChecksum(snapshotVersion, data)
	if err != nil {
		return nil, err
	}
	if len(data) < snapshotHeaderBytes || int64(format.Int32At(body, 0))*snapshotEntryBytes != int64(len(data)-snapshotHeaderBytes) {
		return nil, errors.New("the number of entries does not match the size")
	}
	var ps Table
	for entry := range slices.Chunk(data[snapshotHeaderBytes:], snapshotEntryBytes) {
		p := ps.obtain(format.Int64At(entry, 0))
		p.enterEpoch(format.Int16At(entry, 8))
		p.LastTimestamp, p.CoordinatorEpoch, p.TransactionStart = format.Int64At(entry, 26), format.Int32At(entry, 34), format.Int64At(entry, 38)
		if lastOffset := format.Int64At(entry, 14); lastOffset >= 0 {
			p.remember(BatchMetadata{LastSequence: format.Int32At(entry, 10), OffsetDelta: format.Int32At(entry, 22), LastOffset: lastOffset, Timestamp: p.LastTimestamp})
		} else if lastOffset == writeTimeEntry || lastOffset == promotedEntry {
			p.Promoted = lastOffset == promotedEntry
			p.lastWriteMs = int64(format.Int32At(entry, 10))<<32 | int64(uint32(format.Int32At(entry, 22)))
		}
	}
	return ps, nil
}

// ReadSnapshot goes by the time on the file where that does not say when a
// producer last wrote, as Kafka's and those of format 1 do not.
func ReadSnapshot(d diskio.Dir, offset int64) (Table, bool, error) {
	name := format.OffsetFile(offset, format.SnapshotSuffix)
	ps, ok, err := diskio.ReadOptional(d, name, DecodeSnapshot)
	if len(ps) == 0 {
		return ps, ok, err
	}
	info, err := d.FS.Stat(d.Join(name))
	if err != nil {
		return nil, false, err
	}
	for _, p := range ps {
		if p.lastWriteMs == unknownWriteTime {
			p.lastWriteMs = AssumedWriteMs(info.Modified, p.LastTimestamp)
		}
	}
	return ps, true, nil
}
