package sharefetch

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/storage"
)

// maxFailing bounds the partitions that stay in a session although they cannot
// be read, since a client can make up any number of those.
const maxFailing = 1000

// Fetch is what a ShareFetch asks beyond a [Request].
type Fetch struct {
	Forgotten          []Key
	MaxWait            time.Duration
	MinBytes, MaxBytes int
	// MaxRecords, Strict and BatchSize are those of [delivery.Ask], for all partitions together.
	MaxRecords, BatchSize int64
	Strict                bool
	// Waited is set by [Service.Fetch] to the time that it has spent waiting for records.
	Waited time.Duration
}

// poll is one fetch's wait for records.
type poll struct {
	*Fetch
	service *Service
	session *session
	request *Request
	wake    chan struct{}
	sources []*source
	reading reading
}

// source is one partition of a poll.
type source struct {
	*entry
	hosted    *replica.Partition
	partition *partition
	haul
	err error
	// dropped says that the session has no room for it.
	dropped bool
}

// run adds what the member acquires to the outcomes of its acknowledgements.
func (p *poll) run(outcomes []*Outcome, deadline time.Time) []*Outcome {
	if !p.begin() {
		return outcomes
	}
	p.readSettings()
	if !p.look(!time.Now().Before(deadline)) {
		p.wait(deadline)
	}
	return p.report(outcomes)
}

func (p *poll) readSettings() {
	p.reading = reading{
		Ask:    delivery.Ask{Member: p.request.Member, MaxRecords: p.MaxRecords, Strict: p.Strict, BatchSize: p.BatchSize},
		limits: p.service.limits(p.request.Settings), bound: storage.ToHighWatermark, maxBytes: p.MaxBytes, minOneBatch: true,
	}
	if setting.ShareIsolationLevel.Get(p.request.Settings) == "read_committed" {
		p.reading.bound = storage.ToLastStable
	}
}

// begin revises the session and finds its partitions. It reports whether there is anything to fetch.
func (p *poll) begin() bool {
	session := p.session
	session.mu.Lock()
	defer session.mu.Unlock()
	session.revise(p.request, p.Fetch)
	signal(session.wake)
	p.wake = make(chan struct{}, 1)
	session.wake = p.wake

	failing := 0
	session.wanted = slices.DeleteFunc(session.wanted, func(e *entry) bool {
		s := &source{entry: e}
		if s.hosted, s.err = p.request.Locate(e.Key); s.err == nil {
			s.partition, s.err = p.service.hold(session, e.Key)
		}
		if p.sources = append(p.sources, s); s.err != nil {
			failing++
			s.dropped = failing > maxFailing
		}
		return s.dropped
	})
	if readable := len(p.sources) - failing; len(session.held) > readable {
		p.service.dropDeleted(session, p.request)
	}
	return len(p.sources) > 0 && p.MaxRecords > 0 && p.MaxBytes > 0
}

func (p *poll) wait(deadline time.Time) {
	for _, s := range p.sources {
		if s.err == nil {
			defer s.partition.watch(s.hosted, p.wake)()
		}
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for expired := false; !p.look(expired); {
		began := time.Now()
		select {
		case <-p.wake:
		case <-timer.C:
			expired = true
		case <-p.request.Done():
			return
		}
		p.Waited += time.Since(began)
	}
}

// look acquires if there is enough or the time is up, and reports whether the response is due.
func (p *poll) look(expired bool) (due bool) {
	unloaded := slices.DeleteFunc(slices.Clone(p.sources), func(s *source) bool { return s.err != nil || s.partition.isLoaded() })
	if len(unloaded) > 0 {
		inParallel(unloaded, func(s *source) { s.err = s.partition.load(p.request) })
		p.readSettings() // loading has brought them up to date
	}
	r := p.reading

	// Under the session's lock, so that nothing is acquired after its end has released everything.
	p.session.mu.Lock()
	defer p.session.mu.Unlock()
	if p.session.ended || p.session.wake != p.wake {
		return true
	}
	// An error that the member has been told of already does not cut the wait short, or it would spin.
	isNews := func(s *source) bool { return s.err != nil && !s.failing }
	readable := func(s *source) bool { return s.err == nil }
	due = expired || p.MinBytes <= 0 || slices.ContainsFunc(p.sources, isNews) || !slices.ContainsFunc(p.sources, readable)
	if !due && !p.hasEnough(r) {
		return false
	}
	for _, s := range p.sources {
		if s.err != nil || r.MaxRecords <= 0 || r.maxBytes <= 0 {
			continue
		}
		s.haul, s.err = s.partition.acquire(p.request, r)
		r.MaxRecords, r.maxBytes = r.MaxRecords-s.records, r.maxBytes-len(s.batches)
		r.minOneBatch = r.minOneBatch && s.records == 0
		due = due || s.records > 0 || s.err != nil
	}
	return due
}

func (p *poll) hasEnough(r reading) bool {
	lacking := min(p.MinBytes, p.MaxBytes)
	if lacking <= 1 {
		return true // trying finds out
	}
	for _, s := range p.sources {
		if s.err == nil {
			if lacking -= s.partition.hasBytes(p.request, r, lacking); lacking <= 0 {
				return true
			}
		}
	}
	return false
}

// report names the partitions that have news, and sends those that gave records to the back of the queue.
func (p *poll) report(outcomes []*Outcome) []*Outcome {
	acknowledged := make(map[Key]*Outcome, len(outcomes))
	for _, outcome := range outcomes {
		acknowledged[outcome.Key] = outcome
	}
	session := p.session
	session.mu.Lock()
	defer session.mu.Unlock()
	var idle, served []*entry
	for _, s := range p.sources {
		if s.due || s.failing || s.err != nil || s.records > 0 {
			outcome := acknowledged[s.Key]
			if outcome == nil {
				outcome = &Outcome{Key: s.Key}
				outcomes = append(outcomes, outcome)
			}
			outcome.Err, outcome.Batches, outcome.Grants = s.err, s.batches, s.grants
		}
		s.due, s.failing = false, s.err != nil
		if s.records > 0 {
			served = append(served, s.entry)
		} else if !s.dropped {
			idle = append(idle, s.entry)
		}
	}
	if session.wake == p.wake {
		session.wanted = append(idle, served...)
	}
	return outcomes
}
