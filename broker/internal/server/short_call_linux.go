//go:build !race

package server

import (
	"syscall"
	"unsafe"
)

// shortCall reads or writes a few KiB on a socket that never blocks, without telling Go's scheduler.
// Told, the scheduler wakes its monitor, which hands the processor to another thread if the
// call lasts 20 µs, as a write over loopback does. That costs more than the call.
func shortCall(trap, fd uintptr, data []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}

func shortRead(fd uintptr, data []byte) (int, error)  { return shortCall(syscall.SYS_READ, fd, data) }
func shortWrite(fd uintptr, data []byte) (int, error) { return shortCall(syscall.SYS_WRITE, fd, data) }
