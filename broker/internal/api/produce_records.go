package api

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Every message format that Kafka has had starts with an offset and a length,
// and has its magic in the same place.
const (
	lengthAt, lengthEnd, magicAt = 8, 12, 16
	// shortestEntry is the least that the length can be, in the oldest format.
	shortestEntry = 14
	latestMagic   = 2
)

// soleBatch returns the one batch that a partition's records must be. Like
// Kafka it ignores a tail too short to be another, and takes a batch that is
// cut short for none at all.
func soleBatch(records []byte) (protocol.Batch, error) {
	if whole, err := beginsWithWholeBatch(records); err != nil {
		return nil, err
	} else if !whole {
		return nil, protocol.Errorf(kerr.InvalidRecord, "a partition's records must hold one whole batch")
	}
	batch, rest, err := protocol.NextBatch(records)
	if err != nil {
		return nil, err
	}
	another, err := beginsWithWholeBatch(rest)
	if another {
		err = protocol.Errorf(kerr.InvalidRecord, "a partition's records must hold no more than one batch")
	}
	return batch, err
}

func beginsWithWholeBatch(records []byte) (bool, error) {
	if len(records) < lengthEnd {
		return false, nil
	}
	length := int(int32(binary.BigEndian.Uint32(records[lengthAt:])))
	if length < shortestEntry || len(records) > magicAt && records[magicAt] > latestMagic {
		return false, protocol.Errorf(kerr.CorruptMessage, "a partition's records start like none of Kafka's message formats")
	}
	return length <= len(records)-lengthEnd, nil
}
