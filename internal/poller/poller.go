// Package poller keeps sockets watched while a goroutine is long in the kernel.
//
// The thread that Go's network poller wakes runs the goroutine it found, and no
// other thread takes its place. Until it is back, or the runtime's monitor notices
// up to 10 ms later, no request is read on any connection, however many cores are idle.
// There is one poller to a process, so this package's state is global too.
package poller

import "sync/atomic"

// handOffsPerNote is how many slow calls live traffic is expected to outlast.
const handOffsPerNote = 32

var handOffsLeft atomic.Int32

// NoteLive records traffic that would suffer from a delay.
func NoteLive() {
	if handOffsLeft.Load() != handOffsPerNote {
		handOffsLeft.Store(handOffsPerNote)
	}
}

// HandOff has an idle thread take over the poller, ahead of a slow system call.
// The wake-up adds a seventh to the cost of sending a megabyte, so it is spared
// while there is no live traffic.
func HandOff() {
	if handOffsLeft.Load() > 0 {
		handOffsLeft.Add(-1)
		// A new goroutine wakes a thread, which then has nothing to do but poll.
		go func() {}()
	}
}
