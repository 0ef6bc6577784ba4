//go:build unix

package kafkaimport

import (
	"os"

	"golang.org/x/sys/unix"
)

// isLocked asks after an fcntl lock, which is the kind that Java takes.
func isLocked(file *os.File) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}
