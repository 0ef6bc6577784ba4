package events

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Options configure a [Recorder].
type Options struct {
	NodeID int32
	Logger zerolog.Logger
	// Load and Save read and replace the node's file of events. Without a file, Load returns nothing.
	Load func() ([]byte, error)
	Save func([]byte) error
	// Redact takes the values that config providers have supplied out of an error.
	Redact func(error) error
	// Peers returns the other nodes.
	Peers func() []Peer
}

// Recorder is one node's events. Its methods may be called from any goroutine,
// and Record also on a nil one. It runs nothing while nothing happens.
type Recorder struct {
	options Options
	// load reads the file on first need, which keeps that out of a node's start.
	load func()
	// running ends at Close, which waits for the background work.
	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// saving is held while the file is written, and guards saveFailed.
	saving     sync.Mutex
	saveFailed bool

	mutex    sync.Mutex
	rings    [classCount]ring
	limiters [classCount]limiter
	// latest is the time of the node's last event, and copied that of the last one sent to the peers.
	latest, copied time.Time
	unsaved        bool
	// The timers are nil unless they are running.
	periodTimer, copyTimer *time.Timer
}

// New returns a recorder.
func New(options Options) *Recorder {
	r := &Recorder{options: options}
	r.load = sync.OnceFunc(r.readFile)
	r.running, r.stop = context.WithCancel(context.Background())
	return r
}

// Record gives an event its time and node, logs it and keeps it, unless it is a repeat
// that is only counted. The outcome is OK unless set. It waits for no disk and no other node.
func (r *Recorder) Record(event Event) {
	if r == nil {
		return
	}
	event, class := event.clipped(), event.class()
	event.Outcome = cmp.Or(event.Outcome, OK)
	r.mutex.Lock()
	admitted := r.limiters[class].admit(event, limits[class])
	if admitted {
		r.stampAndKeep(event)
	}
	if limits[class].burst > 0 {
		r.schedule(&r.periodTimer, limitPeriod, r.summarize)
	}
	r.mutex.Unlock()
	if admitted {
		r.log(event)
	}
}

// stampAndKeep needs the mutex. No two of a node's events get the same time.
func (r *Recorder) stampAndKeep(event Event) {
	now := time.Now().UTC().Truncate(time.Microsecond)
	if !now.After(r.latest) {
		now = r.latest.Add(time.Microsecond)
	}
	event.Time, event.Node, r.latest = now, r.options.NodeID, now
	r.keep(event)
}

// keep needs the mutex.
func (r *Recorder) keep(event Event) {
	class := event.class()
	if event.Count > 0 {
		class = repeats
	}
	if r.rings[class].add(event, ringBytes[class]) {
		r.unsaved = true
		r.schedule(&r.copyTimer, copyDelay, r.copyNew)
	}
}

// schedule has work done after a delay, unless its timer runs already. It needs the mutex.
func (r *Recorder) schedule(timer **time.Timer, delay time.Duration, work func()) {
	if *timer != nil || r.running.Err() != nil {
		return
	}
	r.background.Add(1)
	*timer = time.AfterFunc(delay, func() {
		defer r.background.Done()
		work()
	})
}

// summarize ends the period of the rate limits.
func (r *Recorder) summarize() {
	r.mutex.Lock()
	r.periodTimer = nil
	r.mutex.Unlock()
	r.recordSummaries()
}

func (r *Recorder) recordSummaries() {
	var summaries []Event
	r.mutex.Lock()
	for class := range r.limiters {
		summaries = append(summaries, r.limiters[class].endPeriod()...)
	}
	for _, summary := range summaries {
		r.stampAndKeep(summary)
		r.schedule(&r.periodTimer, limitPeriod, r.summarize)
	}
	r.mutex.Unlock()
	for _, summary := range summaries {
		r.log(summary)
	}
}

func (r *Recorder) log(event Event) {
	row, level := event.Kind.row(), zerolog.InfoLevel
	if row.warns {
		level = zerolog.WarnLevel
	}
	line := r.options.Logger.WithLevel(level).Str("event", string(event.Kind)).Str("resource", event.Resource).Str("outcome", string(event.Outcome))
	for _, field := range [...][2]string{{"principal", event.Principal}, {"address", event.Address}, {"client", event.ClientID}, {"api", event.API}} {
		if field[1] != "" {
			line.Str(field[0], field[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(event.Details)) {
		line.Str(name, event.Details[name])
	}
	if event.Count > 0 {
		line.Int("count", event.Count)
	}
	line.Msg(row.message)
}

// kept returns the events that this node has, its own and others'.
func (r *Recorder) kept(filter Filter) (events []Event) {
	r.load()
	r.mutex.Lock()
	for _, ring := range &r.rings {
		for _, event := range ring.events {
			if filter.matches(event) {
				events = append(events, event)
			}
		}
	}
	r.mutex.Unlock()
	return filter.newest(events)
}

// Interrupt ends the background work and waits for it, as a crash would.
func (r *Recorder) Interrupt() {
	r.mutex.Lock()
	r.stop()
	for _, timer := range []*time.Timer{r.periodTimer, r.copyTimer} {
		if timer != nil && timer.Stop() {
			r.background.Done()
		}
	}
	r.mutex.Unlock()
	r.background.Wait()
}

// Close is Interrupt, and then records the summaries that are due and saves the events.
func (r *Recorder) Close() {
	r.Interrupt()
	r.recordSummaries()
	r.writeFile()
}
