package kafkaimport

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// isLocked tries for a shared lock, which ends when the file is closed.
func isLocked(file *os.File) (bool, error) {
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return true, nil
	}
	return false, err
}
