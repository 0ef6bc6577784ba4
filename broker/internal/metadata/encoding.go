package metadata

import (
	"errors"
	"fmt"
)

// An entry is a sequence of records. Each is the number of its kind, the number
// of its layout, and its fields as the record lists them, in the forms of codec.go.
//
// A release that changes a layout gives it the next number and goes on reading
// the old ones. An older release refuses what it does not know, since a node
// that skipped a record would differ from the others without a word. The
// [ClusterVersion] keeps it from meeting such a record.

// ErrTooNew is wrapped by the error for metadata that a later release wrote.
var ErrTooNew = errors.New("written by a newer release of Klamm; upgrade this node")

// Encode returns the Raft entry for records, unchecked. See [Image.Propose].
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
	var k kind
	k, c.layout = formOf(record)
	integer(c, &k.number)
	integer(c, &c.layout)
	record.fields(c)
}

func (c *codec) readRecord() (Record, error) {
	var number uint8
	integer(c, &number)
	integer(c, &c.layout)
	if c.err != nil {
		return nil, c.err
	}
	k := kindsByNumber[number]
	if c.layout < 0 || int(c.layout) >= len(k.layouts) {
		return nil, fmt.Errorf("kind %d, layout %d: %w", number, c.layout, ErrTooNew)
	}
	record := k.empty()
	record.fields(c)
	// A node stops here, before the first record that it would not know.
	if raised, ok := record.(*ClusterVersionRecord); ok && raised.Version > NewestVersion {
		return nil, fmt.Errorf("the cluster is at version %d, and this node supports versions up to %d: %w", raised.Version, NewestVersion, ErrTooNew)
	}
	return record, c.err
}
