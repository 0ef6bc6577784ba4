package watch

import "sync"

// Rounds shares one question among those who ask it at about the same time. One
// round is under way at a time, and a caller always joins a round that has yet
// to begin, so the answer is never older than the call.
type Rounds[T any] struct {
	spawn func(func())
	ask   func() (T, error)

	mu      sync.Mutex
	next    *Round[T]
	running bool
}

// Round is one asking of the question.
type Round[T any] struct {
	// Answered is closed once Answer is set. It stays open if the question fails.
	Answered chan struct{}
	Answer   T
}

// NewRounds returns rounds that call ask, on a goroutine that spawn starts and
// that lasts only while somebody is asking.
func NewRounds[T any](spawn func(func()), ask func() (T, error)) *Rounds[T] {
	return &Rounds[T]{spawn: spawn, ask: ask}
}

// Join returns the next round.
func (r *Rounds[T]) Join() *Round[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = &Round[T]{Answered: make(chan struct{})}
	}
	if !r.running {
		r.running = true
		r.spawn(r.run)
	}
	return r.next
}

func (r *Rounds[T]) run() {
	for round := r.take(); round != nil; round = r.take() {
		if answer, err := r.ask(); err == nil {
			round.Answer = answer
			close(round.Answered)
		}
	}
}

// take closes the next round to newcomers, and returns it. Nil ends the run.
func (r *Rounds[T]) take() *Round[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	round := r.next
	r.next, r.running = nil, round != nil
	return round
}
