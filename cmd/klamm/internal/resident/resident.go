// Package resident keeps unused parts of the binary out of the process's resident memory.
//
// The init function of every library runs at each start, used or not, and Linux maps
// 64 KiB around each page that one touches. That maps most of the binary for good,
// and the kernel is slower to reclaim mapped pages than the rest of its cache.
package resident

import "time"

// delay keeps the page faults that follow, some milliseconds in all, away from the first requests.
const delay = 250 * time.Millisecond

// TrimSoon has the pages of the binary unmapped once, on Linux. Call it when the start is over.
func TrimSoon() {
	time.AfterFunc(delay, func() { _ = trim() }) // the broker works the same without it
}
