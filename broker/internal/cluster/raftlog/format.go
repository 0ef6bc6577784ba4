package raftlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

const (
	saltBytes         = 8
	lengthPosition    = saltBytes + 4
	frameHeaderBytes  = lengthPosition + 8
	recordHeaderBytes = 1 + 8
	checkpointBytes   = saltBytes + 8 + 4
)

const (
	kindIdentity byte = 1 + iota
	kindSnapshot
	kindEntry
	kindHardState
)

// salt marks the start of each frame of one file. No entry can imitate it.
type salt [saltBytes]byte

func checksum(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), part)
	}
	return sum
}

func encodeFrame(s salt, records []byte) []byte {
	length := binary.BigEndian.AppendUint64(nil, uint64(len(records)))
	return slices.Concat(s[:], binary.BigEndian.AppendUint32(nil, checksum(s[:], length, records)), length, records)
}

// decodeFrame returns the records of the frame at the start of data, if it is whole.
func decodeFrame(s salt, data []byte) (records []byte, whole bool) {
	if len(data) < frameHeaderBytes || !bytes.HasPrefix(data, s[:]) {
		return nil, false
	}
	length := binary.BigEndian.Uint64(data[lengthPosition:])
	if length > uint64(len(data)-frameHeaderBytes) {
		return nil, false
	}
	frame := data[:frameHeaderBytes+length]
	return frame[frameHeaderBytes:], binary.BigEndian.Uint32(frame[saltBytes:]) == checksum(s[:], frame[lengthPosition:])
}

func appendRecords(records []byte, update Update) (_ []byte, err error) {
	add := func(kind byte, value []byte) {
		records = append(binary.BigEndian.AppendUint64(append(records, kind), uint64(len(value))), value...)
	}
	addMessage := func(kind byte, message proto.Message) {
		value, failure := proto.Marshal(message)
		err = errors.Join(err, failure)
		add(kind, value)
	}
	if update.Identity != nil {
		add(kindIdentity, slices.Concat(update.Identity.Disk[:], update.Identity.LogID[:]))
	}
	if update.Snapshot != nil {
		addMessage(kindSnapshot, update.Snapshot)
	}
	for _, entry := range update.Entries {
		addMessage(kindEntry, entry)
	}
	if update.HardState != nil {
		addMessage(kindHardState, update.HardState)
	}
	return records, err
}

// decodeRecord returns the first of some records, and the others.
func decodeRecord(records []byte) (update Update, rest []byte, err error) {
	if len(records) < recordHeaderBytes || binary.BigEndian.Uint64(records[1:]) > uint64(len(records)-recordHeaderBytes) {
		return Update{}, nil, errors.New("a record is cut short")
	}
	end := recordHeaderBytes + binary.BigEndian.Uint64(records[1:])
	switch kind, value := records[0], records[recordHeaderBytes:end]; kind {
	case kindIdentity:
		update.Identity = new(Identity)
		_, err = binary.Decode(value, binary.BigEndian, update.Identity)
	case kindSnapshot:
		update.Snapshot = new(raftpb.Snapshot)
		err = proto.Unmarshal(value, update.Snapshot)
	case kindEntry:
		update.Entries = []*raftpb.Entry{{}}
		err = proto.Unmarshal(value, update.Entries[0])
	case kindHardState:
		update.HardState = new(raftpb.HardState)
		err = proto.Unmarshal(value, update.HardState)
	default:
		err = fmt.Errorf("a record is of unknown kind %d", kind)
	}
	return update, records[end:], err
}

func encodeCheckpoint(s salt, size int64) []byte {
	data := binary.BigEndian.AppendUint64(s[:], uint64(size))
	return binary.BigEndian.AppendUint32(data, checksum(data))
}

// decodeCheckpoint returns the synced size, or 0 if the checkpoint is torn or is that of an earlier file.
func decodeCheckpoint(s salt, data []byte) int64 {
	if len(data) != checkpointBytes {
		return 0
	}
	size := int64(binary.BigEndian.Uint64(data[saltBytes:]))
	if !bytes.Equal(data, encodeCheckpoint(s, size)) {
		return 0
	}
	return size
}
