package simulation

import (
	"errors"
	"slices"
	"unsafe"
)

// A bubble's clock moves only while all its goroutines are durably blocked, and Go does not
// count a wait for a mutex as that, in case the holder is outside. But a partition is locked
// while it is written, so a slow or hung disk would stop the clock for good, and so would
// franz-go, which holds locks across requests. A simulation has its process to itself and
// no holder is outside, so it marks those waits as durable in the runtime's table.
//
// The linker allows these two references only under -ldflags=-checklinkname=0.
// Each names the first element of an array that a reason to wait indexes.

//go:linkname firstWaitReason runtime.waitReasonStrings
var firstWaitReason string

//go:linkname firstIsDurable runtime.isIdleInSynctest
var firstIsDurable bool

// makeMutexesDurable must be called before the process has any bubble.
func makeMutexesDurable() error {
	const searched = 32 // of about 50 in Go 1.26
	reasons, isDurable := unsafe.Slice(&firstWaitReason, searched), unsafe.Slice(&firstIsDurable, searched)
	for _, reason := range []string{"sync.Mutex.Lock", "sync.RWMutex.RLock", "sync.RWMutex.Lock"} {
		at := slices.Index(reasons, reason)
		if at < 0 {
			return errors.New("this release of Go lists its reasons to wait in another way, which mutexes.go must follow")
		}
		isDurable[at] = true
	}
	return nil
}
