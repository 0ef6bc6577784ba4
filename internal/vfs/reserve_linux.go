package vfs

import "golang.org/x/sys/unix"

// Reserve allocates blocks ahead, which spares each large write the work. If it
// fails, the write finds out for itself whether there is room.
func (f osFile) Reserve(position, length int64) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Fallocate(int(fd), unix.FALLOC_FL_KEEP_SIZE, position, length) })
	}
}
