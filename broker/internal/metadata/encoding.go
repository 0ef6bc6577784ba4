package metadata

import (
	"errors"
	"fmt"
)

// An entry is a sequence of records. Each is its kind, the version of its
// layout, and its fields as records.go lists them, in the forms of codec.go.
//
// A release that changes a layout gives it the next version and goes on reading
// the old ones. An older release refuses what it does not know, since a node
// that skipped a record would differ from the others without a word.

// formerISRVersion is the layout of a [PartitionRecord] that has a FormerISR. Every
// other record has version 0.
const formerISRVersion int8 = 1

// ErrTooNew is wrapped by the error for metadata that a later release wrote.
var ErrTooNew = errors.New("written by a newer release of Klamm; upgrade this node")

// Encode returns the Raft entry for records.
func Encode(records []Record) []byte {
	var c codec
	for _, record := range records {
		c.writeRecord(record)
	}
	return c.written
}

// Decode returns the records of a Raft entry. They share no memory with it.
func Decode(entry []byte) ([]Record, error) {
	c := codec{reading: true, unread: entry}
	var records []Record
	for len(c.unread) > 0 {
		record, err := c.readRecord()
		if err != nil {
			return nil, fmt.Errorf("metadata record %d: %w", len(records), err)
		}
		records = append(records, record)
	}
	return records, nil
}

func (c *codec) writeRecord(record Record) {
	kind := record.kind()
	c.version = 0
	if partition, ok := record.(*PartitionRecord); ok && len(partition.FormerISR) > 0 {
		c.version = formerISRVersion
	}
	integer(c, &kind)
	integer(c, &c.version)
	record.fields(c)
}

func (c *codec) readRecord() (Record, error) {
	var kind recordKind
	integer(c, &kind)
	integer(c, &c.version)
	if c.err != nil {
		return nil, c.err
	}
	record := newRecord(kind)
	if record == nil || c.version != 0 && (kind != partitionKind || c.version != formerISRVersion) {
		return nil, fmt.Errorf("kind %d, version %d: %w", kind, c.version, ErrTooNew)
	}
	record.fields(c)
	return record, c.err
}
