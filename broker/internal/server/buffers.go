package server

import (
	"math/bits"
	"slices"
	"sync"
	"weak"
)

const (
	minBufferBytes = 1 << 10
	// sharedBufferBytes is the largest buffer that may hold several requests.
	sharedBufferBytes = 64 << 10
	// maxPooledClass is that of 2 MiB. A sync.Pool keeps a spare for each core and
	// through one collection, which for larger buffers is most of a broker's memory.
	maxPooledClass = 21
	// largeBufferStep is what those larger buffers are a multiple of.
	largeBufferStep = 1 << 20
)

// buffers holds a pool for each power of two, and largeBuffers the spares above those.
var (
	buffers      [maxPooledClass + 1]sync.Pool
	largeBuffers spares
)

// spares are buffers that any core may take until the next collection frees them.
type spares struct {
	mutex sync.Mutex
	list  []weak.Pointer[[]byte]
}

func (s *spares) take(size int) (found *[]byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.list = slices.DeleteFunc(s.list, func(spare weak.Pointer[[]byte]) bool {
		buffer := spare.Value()
		if buffer != nil && found == nil && len(*buffer) == size {
			found = buffer
		}
		return buffer == nil || buffer == found
	})
	return found
}

func (s *spares) give(buffer *[]byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.list = append(s.list, weak.Make(buffer))
}

func bufferClass(size int) int { return bits.Len(uint(max(size, minBufferBytes) - 1)) }

// bufferSize returns the length of the buffer that takeBuffer gives for size.
func bufferSize(size int) int {
	if class := bufferClass(size); class <= maxPooledClass {
		return 1 << class
	}
	return (size + largeBufferStep - 1) / largeBufferStep * largeBufferStep
}

// takeBuffer returns a buffer whose length is size, rounded up.
func takeBuffer(size int) *[]byte {
	size = bufferSize(size)
	if class := bufferClass(size); class > maxPooledClass {
		if buffer := largeBuffers.take(size); buffer != nil {
			return buffer
		}
	} else if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, size))
}

func giveBuffer(buffer *[]byte) {
	if class := bufferClass(len(*buffer)); class > maxPooledClass {
		largeBuffers.give(buffer)
	} else {
		buffers[class].Put(buffer)
	}
}
