package server

import (
	"context"
	"fmt"
	"math/bits"
	"sync"
	"time"
	"weak"
)

const (
	minBufferBytes = 1 << 10
	// freeBufferBytes is the largest buffer that the budget does not count, so
	// that small requests are served whatever the large ones hold.
	freeBufferBytes = 64 << 10
)

// maxPooledClass is that of 2 MiB. A sync.Pool keeps a spare for each core and
// through one collection, which for larger buffers is most of a broker's memory.
const maxPooledClass = 21

// buffers holds a pool for each power of two, and largeBuffers the spares above those.
var (
	buffers      [maxPooledClass + 1]sync.Pool
	largeBuffers [33]spares
)

// spares are buffers that any core may take until the next collection frees them.
type spares struct {
	mutex sync.Mutex
	list  []weak.Pointer[[]byte]
}

func (s *spares) take() (buffer *[]byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for last := len(s.list) - 1; buffer == nil && last >= 0; last-- {
		buffer, s.list = s.list[last].Value(), s.list[:last]
	}
	return buffer
}

func (s *spares) give(buffer *[]byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.list = append(s.list, weak.Make(buffer))
}

func bufferClass(size int) int { return bits.Len(uint(max(size, minBufferBytes) - 1)) }

// takeBuffer returns a buffer whose length is size, rounded up.
func takeBuffer(size int) *[]byte {
	class := bufferClass(size)
	if class > maxPooledClass {
		if buffer := largeBuffers[class].take(); buffer != nil {
			return buffer
		}
	} else if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func giveBuffer(buffer *[]byte) {
	if class := bufferClass(len(*buffer)); class > maxPooledClass {
		largeBuffers[class].give(buffer)
	} else {
		buffers[class].Put(buffer)
	}
}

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
