package storage

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxJournaledBytes is where writing a log's batches twice begins to cost more
	// than an fsync of its own.
	maxJournaledBytes = 128 << 10
	// maxFrameBytes bounds what one round writes, give or take an entry.
	maxFrameBytes = 4 << 20

	// On a disk whose sync takes slowSync or longer, a round waits for the writers
	// that it expects, for at most one gatherShare of that time.
	slowSync    = 2 * time.Millisecond
	gatherShare = 4
)

// journal lets the logs of one log directory share a sync.
//
// A log that wants a sync joins the queue. A round takes the whole queue, copies
// each log's unsynced batches into one frame, and syncs the journal's file once.
// Those who arrive meanwhile make up the next round. A log with much to sync, or
// with a file whose name is not yet durable, is synced in place instead. So the
// journal holds only bytes that were appended to segments which are sure to exist.
type journal struct {
	store *Store
	files journalFiles

	// mu guards the rest. No other lock is taken under it.
	mu    sync.Mutex
	queue []*Log
	// running says that a goroutine has the next round in hand.
	running bool
	// requests counts the writers that have asked since the last round began.
	requests int
	// company is how many writers took part in each of the last two rounds, or
	// arrived during it.
	company [2]int
	// The last round ended at lastEnd, and took lastTook.
	lastEnd  time.Time
	lastTook time.Duration
	// gathered exists while a round waits for the writers that it expects.
	gathered chan struct{}
}

func newJournal(s *Store, logDir string) *journal {
	j := &journal{store: s}
	j.files = journalFiles{store: s, dir: directory{fs: s.fs, cache: s.files, path: logDir, journal: j}, held: map[ID]heldLog{}}
	return j
}

// request counts a writer, and queues its log unless that is being seen to.
func (j *journal) request(l *Log, isNew bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.requests++; j.gathered != nil && j.requests >= j.expected() {
		close(j.gathered)
		j.gathered = nil
	}
	if isNew {
		j.queue = append(j.queue, l)
	}
}

// claimAlone reports whether the caller is to run the next round. Otherwise it
// sees to it that someone does.
func (j *journal) claimAlone() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.running && len(j.queue) == 1 && j.expected() <= 1 && j.lastTook < slowSync {
		j.running = true
		return true
	}
	j.enqueue()
	return false
}

// requeue adds logs to the queue, and begins a round if none is under way.
func (j *journal) requeue(logs ...*Log) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.enqueue(logs...)
}

func (j *journal) enqueue(logs ...*Log) {
	if j.queue = append(j.queue, logs...); !j.running && len(j.queue) > 0 {
		j.running = true
		j.store.tasks.start(j.run)
	}
}

// expected is how many writers the next round can hope for. For a lone writer it is 1.
func (j *journal) expected() int { return min(j.company[0], j.company[1]) }

// take empties the queue. Writers that each wait for their last write would fall
// into two parties, of which one syncs while the other waits. On a slow disk it
// pays to give those who were just answered a moment to come back.
func (j *journal) take() (logs []*Log, requests int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lastTook >= slowSync && j.requests < j.expected() {
		gathered := make(chan struct{})
		patience := time.Until(j.lastEnd.Add(j.lastTook / gatherShare))
		j.gathered = gathered
		j.mu.Unlock()
		select {
		case <-gathered:
		case <-time.After(patience):
		}
		j.mu.Lock()
		j.gathered = nil
	}
	logs, requests, j.queue, j.requests = j.queue, j.requests, nil, 0
	return logs, requests
}

// run serves the queue until it is empty. The writers of one round are told on
// another goroutine, so that the next round waits for none of them.
func (j *journal) run() {
	for {
		served, more := j.round()
		if !more {
			served.notify()
			return
		}
		j.store.tasks.start(served.notify)
	}
}

// runOnce is run for a writer that has its own reply to send.
func (j *journal) runOnce() {
	served, more := j.round()
	if more {
		j.store.tasks.start(j.run)
	}
	served.notify()
}

// round serves the queue once, and reports whether it has filled again. If so,
// the caller still has the next round in hand.
func (j *journal) round() (served observers, more bool) {
	logs, requests := j.take()
	began := time.Now()
	served, rest := j.sync(logs)
	ended := time.Now()

	j.mu.Lock()
	defer j.mu.Unlock()
	j.company = [2]int{requests + j.requests, j.company[0]}
	j.lastEnd, j.lastTook = ended, ended.Sub(began)
	j.queue = slices.Insert(j.queue, 0, rest...)
	j.running = len(j.queue) > 0
	return served, j.running
}

// observers are the functions that logs were given by [Log.OnSynced].
type observers []func()

func (o observers) notify() {
	for _, observer := range o {
		if observer != nil {
			observer()
		}
	}
}

// framed is a log whose batches up to end are in the frame.
type framed struct {
	log *Log
	end place
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// sync serves as many logs as fit one frame, and returns the rest.
func (j *journal) sync(logs []*Log) (served observers, rest []*Log) {
	buffer := frames.Get().(*[]byte)
	defer frames.Put(buffer)
	frame, entered := beginFrame(*buffer), make([]framed, 0, len(logs))

	// While this is held, no log that is in the frame can begin to cut its files.
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	for rest = logs; len(rest) > 0 && len(frame) < maxFrameBytes; rest = rest[1:] {
		l := rest[0]
		var end place
		if frame, end = j.appendEntry(frame, l); end.segment == nil {
			j.store.tasks.start(l.syncInPlace)
		} else {
			entered = append(entered, framed{l, end})
		}
	}
	if *buffer = frame; len(entered) == 0 {
		return nil, rest
	}

	err := j.files.write(frame)
	served = make(observers, 0, len(entered))
	for _, e := range entered {
		if err != nil {
			j.store.tasks.start(e.log.syncInPlace)
			continue
		}
		e.log.mu.Lock()
		e.log.reach(e.end)
		served = append(served, e.log.endSync(nil))
		e.log.mu.Unlock()
	}
	return served, rest
}

// appendEntry adds a log's unsynced batches to a frame, and returns where they
// end. If the log must be synced in place instead, it returns the zero place.
func (j *journal) appendEntry(frame []byte, l *Log) ([]byte, place) {
	if l.rewriting.Load() {
		return frame, place{}
	}
	l.mu.Lock()
	from, end, dir, data := l.durable, l.endPlace(), l.dir, l.active().data
	l.mu.Unlock()
	length := end.position - from.position
	if l.usable() != nil || dir.journal != j || from.segment != end.segment || length <= 0 || length > maxJournaledBytes ||
		!j.files.writable() {
		return frame, place{}
	}
	entry := journalEntry{
		dirName: dir.name(), topicID: l.id.TopicID,
		baseOffset: end.segment.BaseOffset, position: from.position, endOffset: end.offset,
	}
	grown, batches := entry.appendTo(frame, int(length))
	if readFull(data, batches, from.position) != nil {
		return frame, place{} // the sync in place meets the same trouble, and reports it
	}
	j.files.enter(l, entry.dirName)
	return grown, end
}

// holds reports whether a replay would write to a log's files. It waits for the
// round that is under way.
func (j *journal) holds(id ID) bool {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	_, held := j.files.find(id)
	return held
}

// revoke durably withdraws the entries that the journal holds for a log, if any.
func (j *journal) revoke(id ID) error {
	held, ok := j.files.find(id)
	if !ok {
		return nil
	}
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	frame, _ := journalEntry{dirName: held.dirName, topicID: id.TopicID}.appendTo(beginFrame(nil), 0)
	if err := j.files.write(frame); err != nil {
		return err
	}
	j.files.forget(id)
	return nil
}
