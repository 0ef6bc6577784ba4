package kafkaimport

import (
	"context"
	"errors"
	"fmt"

	"github.com/klamm/klamm/protocol"
)

// readMetadata folds Kafka's latest metadata snapshot and the log after it.
func readMetadata(ctx context.Context, dir string) (*cluster, error) {
	snapshots, err := listNumbered(dir, ".checkpoint")
	if err != nil {
		return nil, err
	}
	segments, err := listNumbered(dir, ".log")
	if err != nil {
		return nil, err
	}
	c := newCluster()
	// A snapshot is named for the first offset that it lacks. The one at offset 0
	// holds only what Kafka is to write when it first starts.
	if n := len(snapshots); n > 0 && snapshots[n-1].offset > 0 {
		if err := c.readSnapshot(ctx, snapshots[n-1]); err != nil {
			return nil, err
		}
	}
	segments = from(segments, c.nextOffset)
	for i, segment := range segments {
		if segment.offset > c.nextOffset {
			return nil, fmt.Errorf("%s lacks the metadata from offset %d to %d", dir, c.nextOffset, segment.offset-1)
		}
		if err := readFile(ctx, segment, c.applyLogged); errors.Is(err, errTorn) && i == len(segments)-1 {
			c.torn = err
		} else if err != nil {
			return nil, err
		}
	}
	if c.nextOffset == 0 {
		return nil, fmt.Errorf("%s holds no metadata: Kafka has never run on it", dir)
	}
	return c, nil
}

func (c *cluster) readSnapshot(ctx context.Context, snapshot numberedFile) error {
	batches, closed := 0, false
	err := readFile(ctx, snapshot, func(batch protocol.Batch) error {
		// A control batch opens it, and another closes it.
		closed = batches > 0 && batch.IsControl()
		batches++
		return eachRecord(batch, func(record *protocol.Record) error { return c.apply(record.Value) })
	})
	if err == nil && !closed {
		return fmt.Errorf("%s is cut short", snapshot.path)
	}
	c.nextOffset = snapshot.offset
	return err
}

// applyLogged takes in whatever part of a batch the snapshot lacks.
func (c *cluster) applyLogged(batch protocol.Batch) error {
	if batch.BaseOffset() > c.nextOffset {
		return fmt.Errorf("offset %d is missing", c.nextOffset)
	}
	first := c.nextOffset
	c.nextOffset = max(first, batch.LastOffset()+1)
	return eachRecord(batch, func(record *protocol.Record) error {
		if record.Offset < first {
			return nil
		}
		return c.apply(record.Value)
	})
}
