package server

import (
	"context"
	"fmt"
	"math/bits"
	"sync"
	"time"
)

const (
	minBufferBytes = 1 << 10
	// freeBufferBytes is the largest buffer that the budget does not count, so
	// that small requests are served whatever the large ones hold.
	freeBufferBytes = 64 << 10
)

// buffers holds a pool for each power of two.
var buffers [33]sync.Pool

func bufferClass(size int) int { return bits.Len(uint(max(size, minBufferBytes) - 1)) }

// takeBuffer returns a buffer whose length is size, rounded up.
func takeBuffer(size int) *[]byte {
	class := bufferClass(size)
	if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func giveBuffer(buffer *[]byte) { buffers[bufferClass(len(*buffer))].Put(buffer) }

// budget bounds the memory that all connections hold for large requests.
//
// Buffers grow step by step, so the budget could fill with halves of requests
// that all wait for more. One connection at a time may therefore overdraw.
type budget struct {
	limit int64

	mutex      sync.Mutex
	used       int64
	overdrawer *account
	freed      chan struct{} // nil unless someone waits
}

// account is one connection's part of a budget.
type account struct {
	budget *budget
	held   int64
}

// hold raises the account to size, waiting for others to finish if need be.
func (a *account) hold(ctx context.Context, size int64) error {
	freed := a.tryHold(size)
	if freed == nil {
		return nil
	}
	patience := time.NewTimer(2 * stallTimeout)
	defer patience.Stop()
	for ; freed != nil; freed = a.tryHold(size) {
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-patience.C:
			return badInput{fmt.Errorf("other requests hold all %d bytes of queued.max.request.bytes", a.budget.limit)}
		}
	}
	return nil
}

// tryHold returns nil, or a channel that closes when it is worth trying again.
func (a *account) tryHold(size int64) <-chan struct{} {
	b := a.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.used+size-a.held > b.limit {
		if b.overdrawer != nil && b.overdrawer != a {
			if b.freed == nil {
				b.freed = make(chan struct{})
			}
			return b.freed
		}
		b.overdrawer = a
	}
	b.used += size - a.held
	a.held = size
	return nil
}

func (a *account) clear() {
	if a.held == 0 {
		return
	}
	b := a.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.used -= a.held
	a.held = 0
	if b.overdrawer == a {
		b.overdrawer = nil
	}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
