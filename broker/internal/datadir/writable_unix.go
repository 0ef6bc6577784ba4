//go:build unix

package datadir

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Writable reports whether this process may write in a directory, or create it. It writes nothing.
func Writable(dir string) bool {
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if parent := filepath.Dir(dir); errors.Is(err, unix.ENOENT) && parent != dir {
		return Writable(parent)
	}
	return err == nil
}
