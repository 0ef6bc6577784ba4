// Package poller keeps sockets watched while a goroutine is long in the kernel.
//
// The thread that Go's network poller wakes runs the goroutine it found, and no
// other thread takes its place. Until it is back, or the runtime's monitor notices
// up to 10 ms later, no request is read on any connection, however many cores are idle.
// There is one poller to a process, so this package's state is global too.
package poller

import "sync/atomic"

// reliefsPerNote is how many slow calls live traffic is expected to outlast.
const reliefsPerNote = 32

var reliefs atomic.Int32

// NoteLive records traffic that would suffer from a delay.
func NoteLive() {
	if reliefs.Load() != reliefsPerNote {
		reliefs.Store(reliefsPerNote)
	}
}

// Relieve has an idle thread take over the poller, ahead of a slow system call.
// The wake-up adds a seventh to the cost of sending a megabyte, so it is spared
// while there is no live traffic.
func Relieve() {
	if reliefs.Load() > 0 {
		reliefs.Add(-1)
		// A new goroutine wakes a thread, which then has nothing to do but poll.
		go func() {}()
	}
}
