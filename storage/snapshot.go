package storage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
)

// A .snapshot file holds the producers as they were at the offset in its name.
//
//	version int16 (1), crc uint32 (Castagnoli, of the rest), count int32, and for each entry:
//	 0 producerId int64    14 lastOffset  int64    34 coordinatorEpoch int32
//	 8 epoch      int16    22 offsetDelta int32    38 transactionStart int64
//	10 lastSequence int32  26 timestamp   int64
//
// Kafka writes one entry for each producer, and so after a restart knows only the
// last of the five batches that may be sent again. Klamm writes one for each
// batch, oldest first. Kafka reads that too, and keeps the last.
//
// Before those, Klamm writes an entry whose lastOffset is writeTimeEntry. It holds
// lastWriteMs, the high half as lastSequence and the low half as offsetDelta. Kafka
// ignores both fields where the offset is negative. The other fields repeat those
// of the last entry, so that Kafka expires both or neither.
const (
	snapshotVersion     = 1
	snapshotHeaderBytes = 10
	snapshotEntryBytes  = 46

	writeTimeEntry = -2
	// unknownWriteTime is a producer's lastWriteMs if the file has no such entry.
	unknownWriteTime = 0
)

func (ps producers) encode() []byte {
	body := make([]byte, 4)
	for _, id := range slices.Sorted(maps.Keys(ps)) {
		p := ps[id]
		body = p.appendEntry(body, id, writtenBatch{
			lastSequence: int32(p.lastWriteMs >> 32), offsetDelta: int32(p.lastWriteMs), lastOffset: writeTimeEntry, timestamp: p.lastTimestamp,
		})
		batches := p.batches
		if len(batches) == 0 {
			batches = []writtenBatch{{lastSequence: -1, lastOffset: -1}}
		}
		for i, batch := range batches {
			if i == len(batches)-1 {
				batch.timestamp = p.lastTimestamp
			}
			body = p.appendEntry(body, id, batch)
		}
	}
	appendInt32(body[:0], int32(len(body)/snapshotEntryBytes))
	return addChecksum(snapshotVersion, body)
}

func (p *producer) appendEntry(body []byte, id int64, batch writtenBatch) []byte {
	body = appendInt16(appendInt64(body, id), p.epoch)
	body = appendInt64(appendInt32(body, batch.lastSequence), batch.lastOffset)
	body = appendInt64(appendInt32(body, batch.offsetDelta), batch.timestamp)
	return appendInt64(appendInt32(body, p.coordinatorEpoch), p.transactionStart)
}

func decodeSnapshot(data []byte) (producers, error) {
	body, err := stripChecksum(snapshotVersion, data)
	if err != nil {
		return nil, err
	}
	if len(data) < snapshotHeaderBytes || int64(int32At(body, 0))*snapshotEntryBytes != int64(len(data)-snapshotHeaderBytes) {
		return nil, errors.New("the number of entries does not match the size")
	}
	var ps producers
	for entry := range slices.Chunk(data[snapshotHeaderBytes:], snapshotEntryBytes) {
		p := ps.obtain(int64At(entry, 0))
		p.enterEpoch(int16At(entry, 8))
		p.lastTimestamp, p.coordinatorEpoch, p.transactionStart = int64At(entry, 26), int32At(entry, 34), int64At(entry, 38)
		if lastOffset := int64At(entry, 14); lastOffset >= 0 {
			p.remember(writtenBatch{lastSequence: int32At(entry, 10), offsetDelta: int32At(entry, 22), lastOffset: lastOffset, timestamp: p.lastTimestamp})
		} else if lastOffset == writeTimeEntry {
			p.lastWriteMs = int64(int32At(entry, 10))<<32 | int64(uint32(int32At(entry, 22)))
		}
	}
	return ps, nil
}

// addChecksum puts a version and a CRC before body, as Kafka does for a snapshot
// and Klamm for its own files.
func addChecksum(version int16, body []byte) []byte {
	head := appendInt16(make([]byte, 0, 6+len(body)), version)
	return append(appendInt32(head, int32(crc32.Checksum(body, castagnoli))), body...)
}

func stripChecksum(version int16, data []byte) (body []byte, err error) {
	switch {
	case len(data) < 6:
		return nil, fmt.Errorf("%d bytes are too few", len(data))
	case int16At(data, 0) != version:
		return nil, fmt.Errorf("the version is %d, not %d", int16At(data, 0), version)
	case uint32(int32At(data, 2)) != crc32.Checksum(data[6:], castagnoli):
		return nil, errors.New("the content does not match its checksum")
	}
	return data[6:], nil
}

// readSnapshot goes by the time on the file where that does not say when a
// producer last wrote, as Kafka's and those of format 1 do not.
func (d directory) readSnapshot(offset int64) (producers, bool, error) {
	name := offsetFile(offset, snapshotSuffix)
	ps, ok, err := readSideFile(d, name, decodeSnapshot)
	if len(ps) == 0 {
		return ps, ok, err
	}
	info, err := d.fs.Stat(d.join(name))
	if err != nil {
		return nil, false, err
	}
	for _, p := range ps {
		if p.lastWriteMs == unknownWriteTime {
			p.lastWriteMs = assumedWriteMs(info.Modified, p.lastTimestamp)
		}
	}
	return ps, true, nil
}

// snapshot writes the producers as they are at the log's end, without syncing.
func (l *Log) snapshot() error {
	if l.snapshotOffset == l.end() {
		return nil
	}
	name := offsetFile(l.end(), snapshotSuffix)
	if err := l.dir.write(name, l.producers.encode()); err != nil {
		_ = l.dir.remove(name) // failing that, its checksum gives it away
		return err
	}
	l.snapshotOffset = l.end()
	return nil
}
