package server

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
)

// maxQueuedReplies bounds the replies that wait behind a deferred one.
const maxQueuedReplies = 128

// reply is a response that waits for its turn.
type reply struct {
	correlationID int32
	response      kmsg.Response // nil sends nothing
	finish        Finish
	attached      attachments
	timing        timing
	// work is what its request reserved.
	work budget.Share
}

// moveTo leaves r empty.
func (r *reply) moveTo(other *reply) {
	other.correlationID, other.response, other.finish, other.attached = r.correlationID, r.response, r.finish, r.attached
	other.timing = r.timing
	r.work.MoveTo(&other.work)
	r.response, r.finish, r.attached = nil, nil, attachments{}
}

func (r *reply) release() {
	r.work.Release()
	r.attached.release()
}

// replyQueue keeps replies in order once one is deferred. A goroutine drains it
// and ends when it is empty, so a connection that defers nothing has none.
type replyQueue struct {
	mutex sync.Mutex
	// waiting includes the reply that the drainer is working on.
	waiting []*reply
	// inTheWay says that one of them has memory that could not be parked.
	inTheWay bool
	// progress has a token after each reply that leaves.
	progress chan struct{}
	drainer  sync.WaitGroup
}

func (q *replyQueue) length() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return len(q.waiting)
}

// awaitQueue waits until at most limit replies are queued, and returns how many are.
func (c *connection) awaitQueue(limit int) (int, error) {
	for {
		if length := c.queue.length(); length <= limit {
			return length, nil
		}
		c.writer.tryFlush()
		select {
		case <-c.queue.progress:
		case <-c.call.Done():
			return maxQueuedReplies, c.ctx.Err()
		}
	}
}

func (c *connection) enqueue(r *reply) {
	parked := r.work.Park()
	q := &c.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !parked {
		q.inTheWay = true
		c.account.Queued.Begin()
	}
	if q.waiting = append(q.waiting, r); len(q.waiting) == 1 {
		q.drainer.Go(func() { c.drain(r) })
	}
}

// drain finishes every reply even if the client has gone: finish may hold
// resources, and sees the disconnect in its context.
func (c *connection) drain(r *reply) {
	q := &c.queue
	for r != nil {
		c.complete(r)

		q.mutex.Lock()
		q.waiting[0] = nil
		q.waiting, r = q.waiting[1:], nil
		if len(q.waiting) > 0 {
			r = q.waiting[0]
		}
		c.account.Queued.End()
		if q.inTheWay = q.inTheWay && r != nil; q.inTheWay {
			c.account.Queued.Begin()
		}
		q.mutex.Unlock()
		select {
		case q.progress <- struct{}{}:
		default:
		}
	}
	c.writer.flush()
}

func (c *connection) complete(r *reply) {
	defer c.survivePanic()
	defer r.release()
	if r.finish != nil {
		r.finish(c.ctx, c.flush)
	}
	if r.response != nil && c.ctx.Err() == nil {
		c.writer.writeReply(r)
	}
}
