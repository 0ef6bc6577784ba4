package replica

import (
	"context"
	"slices"
)

// Observer is told whenever a partition's offsets or leadership change. It is
// called under the partition's lock, so it must neither block nor call back.
// Observers are compared with ==.
type Observer interface{ PartitionChanged() }

// watchers are those who wait on a partition. Its lock guards them.
type watchers struct {
	observers []Observer
	// changed is closed at the next change. It exists only while someone waits,
	// so that an append that nobody waits for allocates nothing.
	changed chan struct{}
}

func (w *watchers) notify() {
	w.notifyAppend()
	w.releaseWaiters()
}

// notifyAppend is notify for records that are not yet committed, which can end
// no wait in [Partition.await].
func (w *watchers) notifyAppend() {
	for _, observer := range w.observers {
		observer.PartitionChanged()
	}
}

func (w *watchers) releaseWaiters() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// Observe tells observer of every change until Unobserve.
func (p *Partition) Observe(observer Observer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchers.observers = append(p.watchers.observers, observer)
}

// Unobserve undoes Observe.
func (p *Partition) Unobserve(observer Observer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.watchers.observers, observer); i >= 0 {
		p.watchers.observers = slices.Delete(p.watchers.observers, i, i+1)
	}
}

// signal wakes the goroutine that receives from it. It needs a buffer of one.
type signal chan<- struct{}

func (s signal) PartitionChanged() { s.send() }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Watch has wake signalled, without blocking, whenever the partition's offsets
// or leadership change, until Unwatch.
func (p *Partition) Watch(wake chan<- struct{}) { p.Observe(signal(wake)) }

// Unwatch undoes Watch.
func (p *Partition) Unwatch(wake chan<- struct{}) { p.Unobserve(signal(wake)) }

// await calls check, under the lock, now and after each change, until it is
// done or fails or ctx ends.
func (p *Partition) await(ctx context.Context, check func() (done bool, err error)) error {
	for {
		p.mu.Lock()
		if done, err := check(); done || err != nil {
			p.mu.Unlock()
			return err
		}
		if p.watchers.changed == nil {
			p.watchers.changed = make(chan struct{})
		}
		changed := p.watchers.changed
		p.mu.Unlock()

		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
