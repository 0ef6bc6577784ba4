// Package logmove runs the moves of logs between a broker's directories, one at a
// time and in the background, since a large log takes longer than a client waits.
// A [Queue] may be called from any goroutine, and has none of its own while it is empty.
package logmove

import (
	"sync"

	"github.com/klamm/klamm/storage"
)

// Move is one log on its way to a directory.
type Move struct {
	// Done is closed when the move has ended, and Err is its outcome from then on.
	Done chan struct{}
	Err  error

	log storage.ID
	dir string
	run func(storage.ID, string) error
}

// Queue holds the moves that have not ended. The zero value is empty.
type Queue struct {
	mu sync.Mutex
	// moves is in order. The first is running.
	moves []*Move
	// latest holds the last of them for each log.
	latest map[storage.ID]*Move
}

// Add has run carry a log to a directory, after the moves that were added before. It
// takes the place of a move of that log which is still waiting, and that one then
// ends with it. So the queue holds one waiting move for a log at most.
func (q *Queue) Add(log storage.ID, dir string, run func(storage.ID, string) error) *Move {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch m := q.latest[log]; {
	case m == nil:
	case m.dir == dir:
		return m
	case m != q.moves[0]:
		m.dir = dir
		return m
	}
	if q.latest == nil {
		q.latest = map[storage.ID]*Move{}
	}
	m := &Move{Done: make(chan struct{}), log: log, dir: dir, run: run}
	if q.latest[log], q.moves = m, append(q.moves, m); len(q.moves) == 1 {
		go q.work(m)
	}
	return m
}

func (q *Queue) work(m *Move) {
	for m != nil {
		m.Err = m.run(m.log, m.dir)
		m = q.end(m)
	}
}

// end takes the running move out, and returns the next one or nil.
func (q *Queue) end(m *Move) *Move {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.latest[m.log] == m {
		delete(q.latest, m.log)
	}
	close(m.Done)
	if q.moves = q.moves[1:]; len(q.moves) == 0 {
		return nil
	}
	return q.moves[0]
}

// Destinations returns the directory that each log with a move to come is bound for.
func (q *Queue) Destinations() map[storage.ID]string {
	q.mu.Lock()
	defer q.mu.Unlock()
	destinations := make(map[storage.ID]string, len(q.latest))
	for log, m := range q.latest {
		destinations[log] = m.dir
	}
	return destinations
}
