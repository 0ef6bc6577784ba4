package replica

import (
	"context"
	"sync"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// diskWorkers is how many logs of one log directory are recovered or removed at
// a time. That work mostly waits for the disk.
const diskWorkers = 8

// diskQueue opens and removes logs in the background. Each log directory has
// workers of its own, so a slow disk holds up no other. Jobs for one partition
// name run in order, because a topic that is created again wants the directory
// that the old one has.
//
// A job that has been submitted always runs, even if the set is closing: a clean
// shutdown says that every log has been recovered and synced, and a log that was
// not removed would be kept as a stray.
type diskQueue struct {
	set *Set

	mu sync.Mutex
	// jobs holds the unfinished jobs of each name, the running one first.
	jobs map[protocol.TopicPartition][]func()
	dirs map[string]*dirQueue
}

// dirQueue holds the names whose jobs wait for a worker of one log directory.
type dirQueue struct {
	names   []protocol.TopicPartition
	workers int
}

func newDiskQueue(set *Set) *diskQueue {
	return &diskQueue{set: set, jobs: map[protocol.TopicPartition][]func(){}, dirs: map[string]*dirQueue{}}
}

// needed reports whether to open a log may take a disk's time, or must follow an earlier job.
func (q *diskQueue) needed(id storage.ID) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, known := q.set.store.Locate(id)
	return known || len(q.jobs[id.TopicPartition]) > 0
}

// submit queues a job for a log. The caller holds the set's changing lock, and the set is running.
func (q *diskQueue) submit(id storage.ID, job func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	name := id.TopicPartition
	if q.jobs[name] = append(q.jobs[name], job); len(q.jobs[name]) > 1 {
		return // the worker that has the name runs this too
	}
	path, _ := q.set.store.Locate(id)
	dir := q.dirs[path]
	if dir == nil {
		dir = new(dirQueue)
		q.dirs[path] = dir
	}
	dir.names = append(dir.names, name)
	if dir.workers < diskWorkers {
		dir.workers++
		q.set.tasks.Go(func() { q.work(dir) })
	}
}

func (q *diskQueue) work(dir *dirQueue) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(dir.names) > 0 {
		name := dir.names[0]
		dir.names = dir.names[1:]
		for ; len(q.jobs[name]) > 0; q.jobs[name] = q.jobs[name][1:] {
			job := q.jobs[name][0]
			q.mu.Unlock()
			done := q.set.options.Controller.WatchDisk()
			job()
			done()
			q.mu.Lock()
		}
		delete(q.jobs, name)
	}
	dir.names = nil
	dir.workers--
}

// await returns once the jobs that are now queued for the chosen topics have run,
// or with the cause of ctx's end. Jobs that are submitted later do not prolong it.
func (q *diskQueue) await(ctx context.Context, chosen func(topic string) bool) error {
	q.mu.Lock()
	passed, pending := make(chan struct{}, len(q.jobs)), 0
	for name, jobs := range q.jobs {
		if chosen(name.Topic) {
			q.jobs[name] = append(jobs, func() { passed <- struct{}{} })
			pending++
		}
	}
	q.mu.Unlock()
	for range pending {
		select {
		case <-passed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
