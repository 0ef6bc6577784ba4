package kafkaimport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klamm/klamm/protocol"
)

// errTorn says that a file ends in a write that a crash cut short.
var errTorn = errors.New("it ends in an unfinished write")

// readFile visits the batches of a segment or of a metadata snapshot.
func readFile(ctx context.Context, file numberedFile, visit func(protocol.Batch) error) error {
	opened, err := os.Open(file.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	position, err := readBatches(opened, file.size, func(batch protocol.Batch) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return visit(batch)
	})
	if err != nil {
		return fmt.Errorf("reading %s at position %d: %w", file.path, position, err)
	}
	return nil
}

// readBatches returns how far it got. A batch is valid only during its visit.
func readBatches(file io.Reader, size int64, visit func(protocol.Batch) error) (position int64, err error) {
	reader := bufio.NewReaderSize(file, 64<<10)
	var batch protocol.Batch
	for ; position < size; position += int64(len(batch)) {
		if size-position < protocol.BatchHeaderSize {
			return position, errTorn
		}
		header, err := reader.Peek(protocol.BatchHeaderSize)
		if err != nil {
			return position, err
		}
		length := protocol.Batch(header).Size()
		if int64(length) > size-position {
			return position, errTorn
		}
		length = max(length, protocol.BatchHeaderSize)
		batch = slices.Grow(batch[:0], length)[:length]
		if _, err := io.ReadFull(reader, batch); err != nil {
			return position, err
		}
		if _, _, err = protocol.NextBatch(batch); err == nil {
			err = batch.CheckCRC()
		}
		if err != nil && onlyZerosLeft(reader) {
			err = errTorn
		}
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return position, err
		}
	}
	return position, nil
}

func onlyZerosLeft(reader *bufio.Reader) bool {
	for {
		if b, err := reader.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

// eachRecord visits the records of a batch that is not a control batch.
func eachRecord(batch protocol.Batch, visit func(*protocol.Record) error) (err error) {
	if batch.IsControl() {
		return nil
	}
	records := batch.Records()
	for record := records.Next(); record != nil && err == nil; record = records.Next() {
		err = visit(record)
	}
	return errors.Join(err, records.Close())
}
