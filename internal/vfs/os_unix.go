//go:build unix

package vfs

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

var (
	fullErrors       = []error{unix.ENOSPC, unix.EDQUOT}
	outOfFilesErrors = []error{unix.EMFILE, unix.ENFILE}
)

// OpenFileLimit returns how many files the process may have open.
func OpenFileLimit() int {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 1024
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// openFile spares the system calls with which os.OpenFile tries every file
// for the network poller. A broker with many partitions opens files all the time.
func openFile(path string, create bool) (*os.File, error) {
	flags := unix.O_RDWR | unix.O_CLOEXEC
	if create {
		flags |= unix.O_CREAT | unix.O_TRUNC
	}
	return open(path, flags)
}

func open(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags, 0o644)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (osFS) Rename(from, to string) error { return os.Rename(from, to) }

func (osFS) SyncDir(dir string) error {
	file, err := open(dir, unix.O_RDONLY|unix.O_CLOEXEC)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some shared and virtual volumes have no way to sync a directory.
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	return nil
}

func (osFS) Space(dir string) (totalBytes, usableBytes int64, err error) {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	totalBytes, usableBytes = spaceOf(&volume)
	return totalBytes, usableBytes, nil
}

func spaceOf(volume *unix.Statfs_t) (totalBytes, usableBytes int64) {
	block := blockBytes(volume)
	return int64(volume.Blocks * block), int64(volume.Bavail * block)
}
