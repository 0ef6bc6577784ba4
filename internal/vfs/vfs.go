// Package vfs is the narrow seam between the log and the file system: [OS] is
// the real one, and [Memory] one that tests can crash, fill and break.
//
// Callers may count on no more than POSIX promises. A file's bytes survive a
// power cut only after [File.Sync], and a created, renamed or removed name only
// after [FS.SyncDir] of its directory. A rename is atomic. An open file stays
// readable after its name is gone.
//
// Everything here may be called from any goroutine.
package vfs

import (
	"errors"
	"io"
	"os"
	"time"
)

// FS is a file system.
type FS interface {
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// Create opens a file, making it or emptying it.
	Create(path string) (File, error)
	// Rename gives a file or a directory another name in the same directory.
	Rename(from, to string) error
	// Remove removes a file, or a directory with all that it holds. A path that
	// does not exist is no error.
	Remove(path string) error
	// MakeDir makes a directory and any missing parents.
	MakeDir(path string) error
	// MakeNewDir makes a directory, or fails with [os.ErrExist] if the name is taken.
	MakeNewDir(path string) error
	// List describes a directory's entries, in order of name.
	List(dir string) ([]Info, error)
	Stat(path string) (Info, error)
	SetModified(path string, modified time.Time) error
	SyncDir(dir string) error
	// OpenVolume returns the volume that holds dir, or nil if it cannot be synced as a whole.
	OpenVolume(dir string) Volume
	// Space measures the volume that holds dir.
	Space(dir string) (totalBytes, usableBytes int64, err error)
}

// File is an open file. It has no position, so goroutines may share it.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
	// SyncData is Sync, but may leave the time on the file unsynced.
	SyncData() error
	// Reserve hints that a span past the end is about to be written. It leaves
	// the size alone; Truncate gives back what was not used. It reports whether
	// the file system has such a call, and not whether there was room.
	Reserve(position, length int64) (supported bool)
	// OS returns the operating system's file, or nil if there is none.
	OS() *os.File
}

// Info describes a file or a directory.
type Info struct {
	Name     string
	IsDir    bool
	Size     int64
	Modified time.Time
}

// IsFull reports whether err means that a disk or a quota has no room left.
func IsFull(err error) bool { return isAny(err, fullErrors) }

// IsOutOfFiles reports whether err means that no more files may be open.
func IsOutOfFiles(err error) bool { return isAny(err, outOfFilesErrors) }

func isAny(err error, targets []error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// ReadFile returns the whole of a file.
func ReadFile(fs FS, path string) ([]byte, error) {
	if _, isOS := fs.(osFS); isOS {
		return os.ReadFile(path) // which, unlike Open, needs no right to write
	}
	info, err := fs.Stat(path)
	if err != nil {
		return nil, err
	}
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size)
	if n, err := file.ReadAt(data, 0); n < len(data) {
		return nil, err
	}
	return data, nil
}

// MakePrivateDir is [FS.MakeDir] for a directory that only its owner may enter.
func MakePrivateDir(fs FS, path string) error {
	if _, isOS := fs.(osFS); isOS {
		return os.MkdirAll(path, 0o700)
	}
	return fs.MakeDir(path)
}

// WriteFile makes data the whole of a file, without syncing it.
func WriteFile(fs FS, path string, data []byte) error {
	file, err := fs.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Close())
}

// WithoutSync returns fs with every sync skipped.
func WithoutSync(fs FS) FS { return unsyncedFS{fs} }

type unsyncedFS struct{ FS }

func (fs unsyncedFS) Open(path string) (File, error)   { return unsynced(fs.FS.Open(path)) }
func (fs unsyncedFS) Create(path string) (File, error) { return unsynced(fs.FS.Create(path)) }
func (unsyncedFS) SyncDir(string) error                { return nil }

type unsyncedFile struct{ File }

func (unsyncedFile) Sync() error     { return nil }
func (unsyncedFile) SyncData() error { return nil }

func unsynced(file File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return unsyncedFile{file}, nil
}
