package brokertest

import (
	"bytes"
	"sync"
)

// logTailBytes is how much of the log is sure to be kept.
const logTailBytes = 32 << 10

// logTail keeps the last whole lines written to it.
type logTail struct {
	mu    sync.Mutex
	lines []byte
}

func (l *logTail) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) > 2*logTailBytes {
		cut := bytes.LastIndexByte(l.lines[:len(l.lines)-logTailBytes], '\n') + 1
		l.lines = append(l.lines[:0], l.lines[cut:]...)
	}
	l.lines = append(l.lines, line...)
	return len(line), nil
}

func (l *logTail) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.lines)
}
