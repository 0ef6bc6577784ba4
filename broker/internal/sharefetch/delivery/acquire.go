package delivery

import "time"

// Ask is what a member asks of one partition.
type Ask struct {
	Member     string
	MaxRecords int64
	// Strict holds to MaxRecords. Otherwise a batch that is begun is finished.
	Strict bool
	// BatchSize is the number of records after which a grant ends with its batch.
	BatchSize int64
}

// Grant is a run of offsets that a member has acquired.
type Grant struct {
	First, Last int64
	Deliveries  int16
}

// Claim acquires records for one ask, as the caller offers it the log's batches
// in order. Until [Claim.Finish] the window must not be used otherwise.
type Claim struct {
	window   *Window
	ask      Ask
	limits   Limits
	deadline time.Time
	// cursor is the offset after the last batch that was offered.
	cursor int64
	taken  int64
	grants []Grant
}

// Claim begins to acquire records.
func (w *Window) Claim(ask Ask, limits Limits, now time.Time) *Claim {
	return &Claim{window: w, ask: ask, limits: limits, deadline: now.Add(limits.LockDuration), cursor: w.start}
}

// Next returns the first offset that a member could acquire, if the limit on locks leaves any.
func (w *Window) Next(limits Limits) (offset int64, ok bool) { return w.nextFrom(w.start, limits) }

func (w *Window) nextFrom(from int64, limits Limits) (offset int64, ok bool) {
	for _, s := range w.spans[w.find(from):] {
		if s.state == available {
			return max(s.first, from), true
		}
	}
	return max(w.end, from), w.end-w.start < limits.Locks
}

// Next returns the offset whose batch should be offered next, if the claim wants more.
func (c *Claim) Next() (offset int64, ok bool) {
	offset, ok = c.window.nextFrom(c.cursor, c.limits)
	return offset, ok && c.taken < c.ask.MaxRecords
}

// Offer acquires what it can of a batch, and reports whether that was anything.
// The offsets since the batch before are taken to be compacted away. An aborted
// batch is archived instead.
func (c *Claim) Offer(first, last int64, aborted bool) (took bool) {
	w := c.window
	next, ok := c.Next()
	if !ok || last < next {
		return false
	}
	c.cursor = last + 1
	if aborted {
		first = last + 1
	}
	if next < first {
		c.archive(next, first-1)
	}

	before := c.taken
	for at := max(next, first); at <= last && !c.isFull(before); {
		if at == w.end {
			room := c.limits.Locks - (w.end - w.start)
			if !c.ask.Strict && (room > 0 || at > first) {
				room = last - at + 1
			}
			if room <= 0 {
				break
			}
			w.extend(min(last, at+room-1), fate{})
		}
		s := w.spans[w.find(at)]
		through := min(s.last, last)
		if s.state == available {
			through = c.take(at, through, s.fate, at == first)
		}
		at = through + 1
	}
	return c.taken > before
}

// isFull reports whether to stop within a batch, at whose start the claim had taken so many.
func (c *Claim) isFull(before int64) bool {
	return c.ask.Strict && c.taken >= c.ask.MaxRecords || before >= c.ask.MaxRecords
}

func (c *Claim) archive(first, last int64) {
	w := c.window
	w.extend(last, fate{})
	spans := w.between(first, last)
	for i := range spans {
		if s := &spans[i]; s.state == available {
			s.finish(archived)
		}
	}
	if w.spans[0].state.isFinal() { // or a long gap would count against the limit on locks
		w.tidy()
	}
}

// take acquires available offsets from first on, and returns the last that it dealt with.
func (c *Claim) take(first, last int64, f fate, beginsBatch bool) int64 {
	if f.deliveries >= c.limits.Deliveries { // the limit has been lowered
		c.window.between(first, last)[0].giveUp(c.limits)
		return last
	}
	if size, suspect := c.limits.isolation(f); suspect {
		switch {
		case c.taken == 0:
			c.ask.Strict, c.ask.MaxRecords = true, min(size, c.ask.MaxRecords)
		case c.grants[0].Deliveries != f.deliveries+1:
			c.ask.Strict, c.ask.MaxRecords = true, c.taken
			return last
		}
	}
	if c.ask.Strict && c.ask.MaxRecords-c.taken <= last-first {
		last = first + c.ask.MaxRecords - c.taken - 1
	}
	s := &c.window.between(first, last)[0]
	s.state, s.deliveries, s.member, s.deadline = acquired, s.deliveries+1, c.ask.Member, c.deadline
	c.taken += s.size()

	if n := len(c.grants); n > 0 {
		grant := &c.grants[n-1]
		ends := beginsBatch && !c.ask.Strict && c.ask.BatchSize > 0 && first-grant.First >= c.ask.BatchSize
		if grant.Last+1 == first && grant.Deliveries == s.deliveries && !ends {
			grant.Last = last
			return last
		}
	}
	c.grants = append(c.grants, Grant{first, last, s.deliveries})
	return last
}

// isolation says whether records have come back so often that one of them may be
// what makes its consumers fail, and if so how many go out together. The number
// halves with each delivery and is one at the last, so that such a record takes
// no others with it into the archive.
func (l Limits) isolation(f fate) (size int64, suspect bool) {
	threshold := max(2, (l.Deliveries+1)/2)
	switch {
	case f.deliveries < threshold:
		return 0, false
	case f.deliveries == l.Deliveries-1:
		return 1, true
	}
	return max(1, f.cohort>>(f.deliveries-threshold+1)), true
}

// Finish returns what was acquired, and how many offsets that is.
func (c *Claim) Finish() (grants []Grant, count int64) {
	for i := range c.window.spans {
		if s := &c.window.spans[i]; s.state == acquired && s.cohort == 0 {
			s.cohort = c.taken
		}
	}
	c.window.tidy()
	return c.grants, c.taken
}
