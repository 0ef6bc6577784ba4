package web

import (
	"errors"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

func init() { enter("GET /api/v1/topics/{topic}/records", (*visit).records) }

const (
	defaultPageRecords, maxPageRecords = 50, 1000
	// pageBytes is shared among a page's records, so asking for fewer shows more of each.
	pageBytes = 4 << 20
	// searchTime bounds a page, which then says where to go on.
	searchTime = 3 * time.Second
	// searchDepth is how far back in each partition a filter looks for the newest records.
	searchDepth = 10_000
)

// page gathers the first records of several partitions by time, or the last.
// It reads one partition after another, and holds no more than it will show.
type page struct {
	*reading
	decoder  *decoding.Decoder
	limit    int
	deadline time.Time
	kept     []rankedRecord
	scanned  int
}

// rankedRecord is ranked by the greatest timestamp so far in its partition,
// which keeps each partition in the order of its offsets.
type rankedRecord struct {
	*recordView
	rank int64
}

type pageView struct {
	Records []*recordView `json:"records"`
	Scanned int           `json:"scanned"`
	Next    string        `json:"next"`
	More    bool          `json:"more"`
}

func (v *visit) records() (any, error) {
	q := v.query()
	limit := int(q.integer("limit", defaultPageRecords, 1, maxPageRecords))
	r, err := v.beginReading(q)
	if err != nil {
		return nil, err
	}
	r.fieldBytes = pageBytes / limit
	p := &page{reading: r, decoder: r.newDecoder(), limit: limit, deadline: time.Now().Add(searchTime)}
	for _, partition := range r.next.partitions() {
		if err := p.read(partition); err != nil {
			return nil, err
		}
	}

	answer := pageView{Records: []*recordView{}, Scanned: p.scanned, Next: p.next.String()}
	for _, record := range p.kept {
		answer.Records = append(answer.Records, record.recordView)
	}
	for partition, end := range p.ends {
		answer.More = answer.More || p.next[partition] < end
	}
	return answer, nil
}

func (p *page) read(partition int32) error {
	offset, end, rank := p.next[partition], p.ends[partition], int64(math.MinInt64)
	if !p.placed {
		// Each record may be followed by its transaction's marker.
		depth := int64(2 * p.limit)
		if len(p.filter) > 0 {
			depth = searchDepth
		}
		offset = max(end-depth, p.starts[partition])
	}
	take := func(batch protocol.Batch, record *protocol.Record) bool {
		rank = max(rank, record.Timestamp)
		full := len(p.kept) == p.limit
		if record.Offset >= end || p.placed && full && rank >= p.kept[p.limit-1].rank {
			return false
		}
		// A search decodes every record, and one batch can hold more than there is time for.
		if len(p.filter) > 0 && p.scanned > 0 && time.Now().After(p.deadline) {
			return false
		}
		p.scanned++
		if p.placed || !full || rank >= p.kept[0].rank {
			p.keep(p.view(p, p.decoder, partition, batch, record), rank)
		}
		return true
	}

	for done := false; !done && offset < end && (p.scanned == 0 || time.Now().Before(p.deadline)); {
		var fetched []kmsg.FetchResponseTopicPartition
		err := p.atLeader(p.lens.topic, partition, func(leader int32) (err error) {
			fetched, err = p.fetch(leader, cursor{partition: offset}, 0)
			return err
		})
		if errors.Is(err, kerr.OffsetOutOfRange) {
			// Retention may have passed the offset since the reading began.
			if start, _, err := p.bounds(p.lens.topic, partition); err == nil && start > offset {
				offset = start
				continue
			}
		}
		if err != nil || len(fetched) == 0 {
			return err
		}
		from := offset
		if offset, done, err = walk(fetched[0].RecordBatches, from, take); err != nil {
			return err
		}
		if !done && offset == from {
			offset = end // compaction has left nothing more
		}
	}
	p.next[partition] = offset
	return nil
}

func (p *page) keep(view *recordView, rank int64) {
	if view == nil {
		return
	}
	at := sort.Search(len(p.kept), func(i int) bool { return p.kept[i].rank > rank })
	switch p.kept = slices.Insert(p.kept, at, rankedRecord{view, rank}); {
	case len(p.kept) <= p.limit:
	case p.placed:
		// It belongs to a partition that was read earlier, and now to the next page.
		dropped := p.kept[p.limit]
		p.kept, p.next[dropped.Partition] = p.kept[:p.limit], dropped.Offset
	default:
		p.kept = slices.Delete(p.kept, 0, 1)
	}
}
