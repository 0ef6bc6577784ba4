package journal

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/segment"
)

const (
	// MaxEntryBytes is where writing a log's batches twice begins to cost more
	// than an fsync of its own.
	MaxEntryBytes = 128 << 10
	// maxFrameBytes bounds what one round writes, give or take an entry.
	maxFrameBytes = 4 << 20

	// On a disk whose sync takes slowSync or longer, a round waits for the writers
	// that it expects, for at most one gatherShare of that time.
	slowSync    = 2 * time.Millisecond
	gatherShare = 4
)

// Journal lets the logs of one log directory share a sync.
//
// A log that wants a sync joins the queue. A round takes the whole queue, copies
// each log's unsynced batches into one frame, and syncs the journal's file once.
// Those who arrive meanwhile make up the next round. A log with much to sync, or
// with a file whose name is not yet durable, is synced in place instead. So the
// journal holds only bytes that were appended to segments which are sure to exist.
type Journal struct {
	files fileSet

	// entered and nextQueue are empty between rounds, and keep their memory for the next.
	// They belong to the goroutine that has the round in hand.
	entered   []framed
	nextQueue []Log

	// unattended says that the queue has logs and nobody has the next round in hand. It is
	// read without mu, so that writes which ask for no sync never take that lock.
	unattended atomic.Bool

	// mu guards the rest. No other lock is taken under it.
	mu    sync.Mutex
	queue []Log
	// running says that a goroutine has the next round in hand.
	running bool
	// requests counts the writers that have asked since the last round began.
	requests int
	// writers is how many writers took part in each of the last two rounds, or
	// arrived during it.
	writers [2]int
	// The last round ended at lastEnd, and took lastTook.
	lastEnd  time.Time
	lastTook time.Duration
	// gathered exists while a round waits for the writers that it expects.
	gathered chan struct{}
}

// New returns a journal that has no files yet. Those of an earlier run must be
// replayed before it is used.
func New(options Options) *Journal {
	return &Journal{files: fileSet{Options: options, held: map[ID]heldLog{}, parked: map[ID]Parked{}}}
}

// Request counts a writer, and queues its log unless that is being seen to.
func (j *Journal) Request(l Log, isNew bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.requests++; j.gathered != nil && j.requests >= j.expected() {
		close(j.gathered)
		j.gathered = nil
	}
	if isNew {
		j.queue = append(j.queue, l)
		j.unattended.Store(!j.running)
	}
}

// claimAlone reports whether the caller is to run the next round. Otherwise it
// sees to it that someone does.
func (j *Journal) claimAlone() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.running && len(j.queue) == 1 && j.expected() <= 1 && j.lastTook < slowSync {
		j.running = true
		j.unattended.Store(false)
		return true
	}
	j.enqueue()
	return false
}

// RunIfAlone begins a round if none is under way. If one writer waits and the disk is
// fast, the round runs on the caller's goroutine.
func (j *Journal) RunIfAlone() {
	if j.unattended.Load() && j.claimAlone() {
		j.runOnce()
	}
}

// Begin begins a round for the logs that are queued, if none is under way.
func (j *Journal) Begin() {
	if j.unattended.Load() {
		j.Requeue()
	}
}

// Requeue adds logs to the queue, and begins a round if none is under way.
func (j *Journal) Requeue(logs ...Log) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.enqueue(logs...)
}

func (j *Journal) enqueue(logs ...Log) {
	if j.queue = append(j.queue, logs...); !j.running && len(j.queue) > 0 {
		j.running = true
		j.unattended.Store(false)
		j.files.Go(j.run)
	}
}

// expected is how many writers the next round can hope for. For a lone writer it is 1.
func (j *Journal) expected() int { return min(j.writers[0], j.writers[1]) }

// take empties the queue. Writers that each wait for their last write would fall
// into two parties, of which one syncs while the other waits. On a slow disk it
// pays to give those who were just answered a moment to come back.
func (j *Journal) take() (logs []Log, requests int) {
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
	logs, requests, j.queue, j.requests = j.queue, j.requests, j.nextQueue, 0
	return logs, requests
}

// run serves the queue until it is empty. The writers of one round are told on
// another goroutine, so that the next round waits for none of them.
func (j *Journal) run() {
	for {
		served, more := j.round()
		if !more {
			served.notify()
			return
		}
		j.files.Go(served.notify)
	}
}

// runOnce is run for a writer that has its own reply to send.
func (j *Journal) runOnce() {
	served, more := j.round()
	if more {
		j.files.Go(j.run)
	}
	served.notify()
}

// round serves the queue once, and reports whether it has filled again. If so,
// the caller still has the next round in hand.
func (j *Journal) round() (served observers, more bool) {
	logs, requests := j.take()
	began := time.Now()
	served, rest := j.sync(logs)
	ended := time.Now()

	j.mu.Lock()
	defer j.mu.Unlock()
	j.writers = [2]int{requests + j.requests, j.writers[0]}
	j.lastEnd, j.lastTook = ended, ended.Sub(began)
	j.queue = slices.Insert(j.queue, 0, rest...)
	j.nextQueue, j.running = emptied(logs), len(j.queue) > 0
	return served, j.running
}

// emptied returns list with no elements, so that its memory keeps no log alive.
func emptied[T any](list []T) []T { return slices.Delete(list, 0, len(list)) }

// observers are the functions that logs have returned from Journaled.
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
	log Log
	end segment.Place
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// sync serves as many logs as fit one frame, and returns the rest.
func (j *Journal) sync(logs []Log) (served observers, rest []Log) {
	buffer := frames.Get().(*[]byte)
	defer frames.Put(buffer)
	frame, entered := beginFrame(*buffer), j.entered
	defer func() { j.entered = emptied(entered) }()

	// While this is held, no log that is in the frame can begin to cut its files.
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	for rest = logs; len(rest) > 0 && len(frame) < maxFrameBytes; rest = rest[1:] {
		l := rest[0]
		var end segment.Place
		if frame, end = j.appendEntry(frame, l); end.Segment == nil {
			j.files.Go(l.SyncInPlace)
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
			j.files.Go(e.log.SyncInPlace)
			continue
		}
		served = append(served, e.log.Journaled(e.end))
	}
	return served, rest
}

// appendEntry adds a log's unsynced batches to a frame, and returns where they
// end. If the log must be synced in place instead, it returns the zero place.
func (j *Journal) appendEntry(frame []byte, l Log) ([]byte, segment.Place) {
	unsynced, ok := l.Unsynced(j)
	end := unsynced.End
	length := end.Position - unsynced.Position
	if !ok || length <= 0 || length > MaxEntryBytes || !j.files.writable() {
		return frame, segment.Place{}
	}
	entry := Entry{
		DirName: unsynced.DirName, TopicID: unsynced.ID.TopicID,
		BaseOffset: end.Segment.BaseOffset, Position: unsynced.Position, EndOffset: end.Offset,
	}
	grown, batches := entry.appendTo(frame, int(length))
	if diskio.ReadFull(unsynced.Data, batches, unsynced.Position) != nil {
		return frame, segment.Place{} // the sync in place meets the same trouble, and reports it
	}
	j.files.enter(unsynced.ID, l, entry.DirName)
	return grown, end
}

// Holds reports whether a replay would write to a log's files. It waits for the
// round that is under way.
func (j *Journal) Holds(id ID) bool {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	return j.HasWritten(id)
}

// HasWritten is Holds for the rounds that have ended. It waits for no disk.
func (j *Journal) HasWritten(id ID) bool {
	_, held := j.files.find(id)
	return held || j.Parked(id).Err != nil
}

// Revoke durably withdraws the entries that the journal holds for a log, if any.
func (j *Journal) Revoke(id ID) error {
	if !j.HasWritten(id) {
		return nil
	}
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	held, ok := j.files.find(id)
	if err := j.files.dropParked(id); err != nil || !ok {
		return err
	}
	frame, _ := Entry{DirName: held.dirName, TopicID: id.TopicID}.appendTo(beginFrame(nil), 0)
	if err := j.files.write(frame); err != nil {
		return err
	}
	j.files.forget(id)
	return nil
}

// Close removes the files, unless a log that has failed needs them at the next
// start. The logs must be closed, and the journal's goroutines joined.
func (j *Journal) Close() error { return j.files.close() }
