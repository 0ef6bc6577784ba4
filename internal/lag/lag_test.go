package lag

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

// story is a log that a test writes batch by batch.
type story struct {
	Log
	batches []protocol.Batch
	open    map[int64]int64
	// aborted has each aborted transaction under its marker's offset.
	aborted map[int64]Aborted
}

func newStory() *story { return &story{open: map[int64]int64{}, aborted: map[int64]Aborted{}} }

func (s *story) add(batch protocol.Batch) *story {
	batch.Place(s.HighWatermark, 0)
	s.batches, s.HighWatermark = append(s.batches, batch), batch.LastOffset()+1
	s.LastStable = s.HighWatermark
	for _, first := range s.open {
		s.LastStable = min(s.LastStable, first)
	}
	return s
}

// write adds a batch of records of 1 KiB. Producer 0 has no transactions.
func (s *story) write(producer int64, records int) *story {
	builder := protocol.Builder{Producer: &protocol.Producer{ID: producer, Transactional: producer > 0}}
	for range records {
		builder.Add(protocol.Record{Value: make([]byte, 1<<10)})
	}
	if _, begun := s.open[producer]; producer > 0 && !begun {
		s.open[producer] = s.HighWatermark
	}
	return s.add(builder.Finish())
}

func (s *story) end(producer int64, commit bool) *story {
	if !commit {
		s.aborted[s.HighWatermark] = Aborted{producer, s.open[producer]}
	}
	delete(s.open, producer)
	return s.add(protocol.Marker{ProducerID: producer, Commit: commit}.Batch(1))
}

// read cuts the last batch short, as Kafka does.
func (s *story) read(offset int64, maxBytes int) (batches []byte, aborted []Aborted, err error) {
	for _, batch := range s.batches {
		switch {
		case batch.LastOffset() < offset || batch.BaseOffset() >= s.LastStable:
		case len(batches) == 0:
			batches = slices.Clone(batch)
		default:
			batches = append(batches, batch[:max(min(len(batch), maxBytes-len(batches)), 0)]...)
		}
	}
	for marker, transaction := range s.aborted {
		if marker >= offset {
			aborted = append(aborted, transaction)
		}
	}
	return batches, aborted, nil
}

func (s *story) lag(t *testing.T, position int64) int64 {
	unread, err := s.FirstUnread(position, s.read)
	require.NoError(t, err)
	return s.Count(unread.Offset)
}

func TestLagRunsFromTheFirstRecordToRead(t *testing.T) {
	deleted := newStory().write(0, 10)
	deleted.Start = 9
	compacted := newStory().write(0, 10).write(0, 2)
	kept, err := compacted.batches[0].Retain(func(r *protocol.Record) bool { return r.Offset == 3 }, -1)
	require.NoError(t, err)
	compacted.batches[0] = kept
	damaged := newStory().write(1, 2).end(1, false)
	damaged.batches[0][100]++

	for name, c := range map[string]struct {
		log            *story
		position, want int64
	}{
		"within a batch":                        {newStory().write(0, 5), 2, 3},
		"beyond the end":                        {newStory().write(0, 5), 9, 0},
		"before a marker":                       {newStory().write(1, 2).end(1, true), 2, 0},
		"before many aborted batches":           {newStory().write(1, 30).write(1, 30).write(1, 300).end(1, false), 0, 0},
		"within an aborted transaction":         {newStory().write(1, 2).write(1, 2).end(1, false), 3, 0},
		"before a retry of an aborted one":      {newStory().write(1, 2).end(1, false).write(1, 2).end(1, true), 0, 3},
		"before a commit and then an abort":     {newStory().write(1, 1).end(1, true).write(1, 1).end(1, false), 0, 4},
		"before a record amid aborted ones":     {newStory().write(1, 1).write(0, 1).end(1, false), 0, 2},
		"before a marker and an open one":       {newStory().write(1, 1).end(1, true).write(2, 4), 1, 4},
		"within an open one, read uncommitted":  {newStory().write(1, 4), 3, 1},
		"before the log's start":                {deleted, 1, 1},
		"before a record that compaction kept":  {compacted, 0, 9},
		"after the last that compaction kept":   {compacted, 4, 2},
		"before a batch that cannot be trusted": {damaged, 0, 3},
	} {
		require.Equal(t, c.want, c.log.lag(t, c.position), name)
	}
}

func TestASearchIsBounded(t *testing.T) {
	batch := newStory().write(1, 1000).batches[0]
	endless := Log{LastStable: 1 << 40, HighWatermark: 1 << 40}
	unread, err := endless.FirstUnread(0, func(offset int64, _ int) ([]byte, []Aborted, error) {
		batch.Place(offset, 0)
		return batch, []Aborted{{ProducerID: 1}}, nil
	})
	require.NoError(t, err)
	require.EqualValues(t, 1000*(maxPassedBytes/len(batch)+1), unread.Offset)
}

func TestAReadThatTellsNothingLeavesAnUpperBound(t *testing.T) {
	log := Log{Start: 2, LastStable: 10, HighWatermark: 10}
	for _, failure := range []error{nil, errors.New("not allowed")} {
		unread, err := log.FirstUnread(0, func(int64, int) ([]byte, []Aborted, error) { return nil, nil, failure })
		require.Equal(t, failure, err)
		require.EqualValues(t, 8, log.Count(unread.Offset))
	}
}
