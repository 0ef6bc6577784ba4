package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Reserve allocates blocks ahead, which spares each large write the work. If it
// fails, the write finds out for itself whether there is room.
func (f osFile) Reserve(position, length int64) bool {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, position, length) })
	return !errors.Is(err, errors.ErrUnsupported)
}

func (f osFile) SyncData() error { return f.call("fdatasync", unix.Fdatasync) }

// call makes a system call that package os has no method for.
func (f osFile) call(name string, systemCall func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var failure error = unix.EINTR
	for err == nil && errors.Is(failure, unix.EINTR) {
		err = raw.Control(func(fd uintptr) { failure = systemCall(int(fd)) })
	}
	if err == nil && failure != nil {
		return &os.PathError{Op: name, Path: f.Name(), Err: failure}
	}
	return err
}
