package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/filelock"
	"github.com/klamm/klamm/internal/vfs"
)

// lockDirectory returns the open file that holds a directory's lock. The system
// drops the lock when the process ends, however it ends, so none goes stale.
func lockDirectory(disk vfs.FS, dir string) (vfs.File, error) {
	path := filepath.Join(dir, lockFile)
	file, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = disk.Create(path)
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	if file.OS() == nil {
		return file, nil // no other process can reach a disk in memory
	}
	locked, err := filelock.Try(file.OS(), filelock.Exclusive)
	if locked {
		// The id only improves another process's message, so a full disk may lose it.
		_, _ = file.WriteAt(fmt.Appendf(nil, "%-*d\n", pidWidth, os.Getpid()), 0)
		return file, nil
	}
	defer file.Close()
	if err != nil {
		return nil, unusable(dir, err)
	}
	return nil, fmt.Errorf("data directory %s is in use by %s; stop it first. A second broker needs its own --data-dir", dir, holder(file))
}

// pidWidth pads the process id, so that a new one overwrites all of the old.
const pidWidth = 10

func holder(lock vfs.File) string {
	content := make([]byte, pidWidth)
	n, _ := lock.ReadAt(content, 0)
	pid, err := strconv.Atoi(strings.TrimSpace(string(content[:n])))
	if err != nil {
		return "another process"
	}
	return "process " + strconv.Itoa(pid)
}

// Lock keeps brokers out of a node's directory while a tool works on its logs, and
// raises its format, since the tool writes this release's. Closing the result unlocks.
func Lock(dir string) (io.Closer, error) {
	if err := checkNoImport(vfs.OS, dir); err != nil {
		return nil, err
	}
	// As in Open: look before locking, and again after.
	if _, err := readIdentity(vfs.OS, dir); err != nil {
		return nil, err
	}
	lock, err := lockDirectory(vfs.OS, dir)
	if err != nil {
		return nil, err
	}
	id, err := readIdentity(vfs.OS, dir)
	if id != nil {
		err = (&Set{Disk: vfs.OS}).raiseFormat(&directory{path: dir, identity: id})
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
