package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Try reports false if another lock is in the way. It locks one byte far past the end
// of the file. Windows forbids others to read a locked range, and they need to read the process id.
func Try(file *os.File, mode Mode) (bool, error) {
	var flags uint32 = windows.LOCKFILE_FAIL_IMMEDIATELY
	if mode == Exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}
