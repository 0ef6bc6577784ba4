package web

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

func init() { enter("GET /api/v1/topics/{topic}/records", (*visit).records) }

const (
	defaultPageRecords, maxPageRecords = 50, 1000
	// maxPageCandidates ends a page that is mostly hidden records.
	maxPageCandidates = 10_000
	// pageBytes is shared among a page's records, so asking for fewer shows more of each.
	pageBytes = 4 << 20
	// searchTime bounds a page, which then says where to go on.
	searchTime = 3 * time.Second
	// maxNamedGaps is how many of the partitions that it lacks a page names.
	maxNamedGaps = 5
)

// page merges partitions by time, forward or backward. It always reads on in the
// partition that is furthest behind, and holds one window and what it will show.
type page struct {
	*reading
	decoder         *decoding.Decoder
	limit           int
	backward, hides bool
	lanes           []*lane
	// kept is in the order of reading. Once it is full, only a record that comes before its last can enter.
	kept []*candidate
	full bool
	// passed is where a search by time has got to among the records that are too old.
	passed positions
}

// candidate is a record that matches the filter.
type candidate struct {
	entry
	lane *lane
	// scanned is the lane's count before this record.
	scanned int
	outcome txnOutcome
	view    *recordView
}

type pageView struct {
	Records []*recordView `json:"records"`
	TopicID protocol.UUID `json:"topicId"`
	Scanned int           `json:"scanned"`
	// Remaining counts the offsets that are left in the direction of reading.
	Remaining int64 `json:"remaining"`
	Hidden    struct {
		Aborted int `json:"aborted"`
		Open    int `json:"open"`
	} `json:"hidden"`
	Next     string `json:"next"`
	More     bool   `json:"more"`
	Previous string `json:"previous"`
	Earlier  bool   `json:"earlier"`
	Seeking  bool   `json:"seeking,omitempty"`
	Expired  int64  `json:"expired,omitempty"`
	// Gaps say which partitions are left out.
	Gaps []string `json:"gaps,omitempty"`
}

func (v *visit) records() (any, error) {
	q := v.query()
	p := &page{limit: int(q.integer("limit", defaultPageRecords, 1, maxPageRecords)), hides: hidesUncommitted(q, "show"), passed: positions{}}
	maxScanned, direction := q.integer("scan", math.MaxInt64, 1, math.MaxInt64), q.Get("direction")
	unplaced := int64(logEnd)
	switch {
	case direction == "forward":
		unplaced = 0
	case direction != "" && direction != "backward":
		q.fail("direction must be forward or backward, not %.50q", direction)
	case direction == "backward" && q.Get("time") != "":
		q.fail("a search by time reads forward; to go back from there, pass its previous as the cursor")
	}
	var err error
	if p.reading, err = v.beginReading(q, unplaced, true); err != nil {
		return nil, err
	}
	p.backward = direction == "backward" || direction == "" && !p.placed
	p.fieldBytes, p.decoder = pageBytes/p.limit, p.newDecoder()
	if p.backward {
		p.from.since = 0
	}
	if err := p.gather(maxScanned); err != nil {
		return nil, err
	}
	return p.answer(), nil
}

func (p *page) gather(maxScanned int64) error {
	deadline, bounds := time.Now().Add(searchTime), p.ends
	if p.backward {
		bounds = p.starts
	}
	// No record has its place until every partition has been looked at.
	for _, partition := range p.starts.partitions() {
		l := &lane{partition: partition, backward: p.backward, position: p.from.at[partition], bound: bounds[partition], rank: math.MinInt64}
		l.records, l.span = p.limit+lookahead, int64(p.limit+lookahead)
		p.lanes = append(p.lanes, l)
		if err := p.advance(l); err != nil {
			return err
		}
	}
	for {
		var behind *lane
		scanned := int64(0)
		for _, l := range p.lanes {
			if scanned += int64(l.scanned); l.remaining() > 0 && (behind == nil || p.compare(l.rank, l, behind.rank, behind) < 0) {
				behind = l
			}
		}
		if behind == nil {
			return nil
		}
		// The lane may still hold records that come before those from this index on.
		unsure := slices.IndexFunc(p.kept, func(c *candidate) bool { return p.compare(c.rank, c.lane, behind.rank, behind) > 0 })
		if unsure < 0 && p.full {
			return nil
		}
		if scanned >= maxScanned || time.Now().After(deadline) {
			p.cut(unsure)
			return nil
		}
		if err := p.advance(behind); err != nil {
			return err
		}
	}
}

// compare orders by rank and then by partition, so that both directions agree.
func (p *page) compare(rank int64, l *lane, otherRank int64, other *lane) int {
	if p.backward {
		l, other = other, l
	}
	return cmp.Or(cmp.Compare(rank, otherRank), cmp.Compare(l.partition, other.partition))
}

// advance takes a lane's next window into the page.
func (p *page) advance(l *lane) error {
	if l.remaining() == 0 {
		return nil
	}
	w, err := p.nextWindow(l)
	if err != nil {
		return err
	}
	added := map[int64]*candidate{}
	for _, e := range w.entries {
		// The log's index leads to the first record that is late enough, which older ones may follow.
		if since := p.from.since; since > 0 && e.timestamp < since && e.rank < since {
			p.passed[l.partition] = e.offset + 1
		} else {
			added[e.offset] = &candidate{entry: e, lane: l, scanned: l.scanned}
		}
		l.scanned++
	}
	if len(p.filter) > 0 {
		err = w.walk(w.from, w.to, func(_ protocol.Batch, record *protocol.Record) bool {
			if added[record.Offset] != nil && !p.picks(p, p.decoder, record) {
				delete(added, record.Offset)
			}
			return true
		})
	}
	if err != nil || len(added) == 0 {
		return err
	}
	return p.admit(w, added)
}

// admit gives a window's candidates their places, and views to those that get one.
func (p *page) admit(w *window, added map[int64]*candidate) error {
	results, err := p.outcomesOf(w.fetched, w.to)
	if err != nil {
		return err
	}
	for _, e := range w.entries {
		if c := added[e.offset]; c != nil {
			c.outcome, p.kept = results[e.batchOffset], append(p.kept, c)
		}
	}
	slices.SortStableFunc(p.kept, func(a, b *candidate) int { return p.compare(a.rank, a.lane, b.rank, b.lane) })
	shown, unviewed := 0, map[int64]*candidate{}
	for i, c := range p.kept {
		if !p.hides || !c.outcome.uncommitted() {
			if shown++; c.view == nil {
				unviewed[c.offset] = c
			}
		}
		if shown == p.limit || i+1 == maxPageCandidates {
			p.cut(i + 1)
			p.full = true
			break
		}
	}
	return w.walk(w.from, w.to, func(batch protocol.Batch, record *protocol.Record) bool {
		if c := unviewed[record.Offset]; c != nil {
			c.view = p.view(w.partition, batch, c.outcome, p.decodeRecord(p, p.decoder, record))
			delete(unviewed, record.Offset)
		}
		return len(unviewed) > 0
	})
}

// cut leaves the candidates from an index on, if there is one, to the next page.
func (p *page) cut(index int) {
	if index < 0 {
		return
	}
	for _, c := range slices.Backward(p.kept[index:]) {
		c.lane.rewind(c.offset)
		c.lane.rank, c.lane.scanned = c.rank, c.scanned
	}
	p.kept = slices.Delete(p.kept, index, len(p.kept))
}

func (p *page) answer() pageView {
	answer := pageView{Records: []*recordView{}, TopicID: p.topicID, Expired: p.expired, Gaps: p.gaps()}
	for _, c := range p.kept {
		switch {
		case c.view != nil:
			answer.Records = append(answer.Records, c.view)
		case c.outcome == outcomeAborted:
			answer.Hidden.Aborted++
		default:
			answer.Hidden.Open++
		}
	}
	if p.backward {
		slices.Reverse(answer.Records)
	}

	// A partition that is missing keeps its place, and so loses nothing.
	previous := cursor{at: maps.Clone(p.from.at), all: p.from.all, topicID: p.topicID}
	next := cursor{at: maps.Clone(p.from.at), all: p.from.all, topicID: p.topicID}
	for _, l := range p.lanes {
		began := p.from.at[l.partition]
		low, high := min(max(began, p.passed[l.partition]), l.position), max(began, l.position)
		previous.at[l.partition], next.at[l.partition] = low, high
		answer.Earlier = answer.Earlier || low > p.starts[l.partition]
		answer.More = answer.More || high < p.ends[l.partition]
		answer.Scanned += l.scanned
		answer.Remaining += l.remaining()
		if p.from.since > 0 && l.remaining() > 0 && l.rank < p.from.since {
			answer.Seeking, next.since = true, p.from.since
		}
	}
	answer.Previous, answer.Next = previous.String(), next.String()
	return answer
}

func (p *page) gaps() (gaps []string) {
	for i, partition := range slices.Sorted(maps.Keys(p.missing)) {
		if i == maxNamedGaps {
			return append(gaps, fmt.Sprintf("%d partitions are left out in all", len(p.missing)))
		}
		gaps = append(gaps, fmt.Sprintf("partition %d is left out: %s", partition, p.server.explain(p.missing[partition])))
	}
	return gaps
}
