package diskio

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
)

// Dir is where one partition's files are, or else a log directory.
type Dir struct {
	FS    vfs.FS
	Cache *Cache
	Path  string
	// Failure is nil outside a log, and each handle then has its own.
	Failure *FirstFailure
}

// Name returns the last element of the path.
func (d Dir) Name() string { return filepath.Base(d.Path) }

// Child returns a directory within d.
func (d Dir) Child(name string) Dir {
	d.Path = d.Join(name)
	return d
}

// Join returns the path of a file.
func (d Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Handle returns a new handle for a file, without opening it.
func (d Dir) Handle(name string) *Handle {
	h := &Handle{Cache: d.Cache, FS: d.FS, Path: d.Join(name), failure: d.Failure}
	if h.failure == nil {
		h.failure = new(FirstFailure)
	}
	return h
}

// Read returns the whole of a file.
func (d Dir) Read(name string) ([]byte, error) { return vfs.ReadFile(d.FS, d.Join(name)) }

// Write makes data the whole of a file, without syncing it.
func (d Dir) Write(name string, data []byte) error {
	return vfs.WriteFile(d.FS, d.Join(name), data)
}

// Rename gives a file another name.
func (d Dir) Rename(from, to string) error { return d.FS.Rename(d.Join(from), d.Join(to)) }

// Remove removes a file, if there is one.
func (d Dir) Remove(name string) error { return d.FS.Remove(d.Join(name)) }

// Sync makes the names in the directory durable.
func (d Dir) Sync() error { return d.Failure.afterSync(d.FS.SyncDir(d.Path)) }

// SyncParent makes the directory's own name durable.
func (d Dir) SyncParent() error { return d.Failure.afterSync(d.FS.SyncDir(filepath.Dir(d.Path))) }

// SyncFile syncs a file, if there is one.
func (d Dir) SyncFile(name string) error {
	file, err := d.FS.Open(d.Join(name))
	if err != nil {
		return IgnoreMissing(err)
	}
	return d.Failure.afterSync(errors.Join(file.Sync(), file.Close()))
}

// Replace swaps a file's content atomically. The new content is sure to survive
// a power cut once the directory is synced.
func (d Dir) Replace(name string, data []byte) error {
	temporary := name + format.TemporarySuffix
	err := d.Write(temporary, data)
	if err == nil {
		err = d.SyncFile(temporary)
	}
	if err != nil {
		_ = d.Remove(temporary) // failing that, the next start removes it
		return err
	}
	return d.Rename(temporary, name)
}

// Stage begins what [Dir.Replace] does, for a caller that then syncs the whole volume.
func (d Dir) Stage(name string, data []byte) error { return d.Write(name+format.TemporarySuffix, data) }

// Install puts a staged file, which must be durable by now, in its place.
func (d Dir) Install(name string) error { return d.Rename(name+format.TemporarySuffix, name) }

// Failed returns the first error from closing or syncing any of a log's files.
func (d Dir) Failed() error { return d.Failure.err() }

// CopyTo brings the copy of a file in target from done bytes up to size, and
// syncs it. It gives up as soon as proceed returns an error.
func (d Dir) CopyTo(target Dir, name string, done, size int64, proceed func() error) (err error) {
	from, err := d.FS.Open(d.Join(name))
	if err != nil {
		return err
	}
	defer from.Close()
	open := target.FS.Open
	if done == 0 {
		open = target.FS.Create
	}
	to, err := open(target.Join(name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	buffer := make([]byte, min(size-done, ChunkBytes))
	for done < size {
		chunk := buffer[:min(size-done, ChunkBytes)]
		if err := errors.Join(proceed(), ReadFull(from, chunk, done)); err != nil {
			return err
		}
		if _, err := to.WriteAt(chunk, done); err != nil {
			return err
		}
		done += int64(len(chunk))
	}
	return to.Sync()
}

// ReadFull fills buffer, or fails with io.ErrUnexpectedEOF or a real error.
func ReadFull(file io.ReaderAt, buffer []byte, position int64) error {
	n, err := file.ReadAt(buffer, position)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

// ReadOptional decodes a small file that the log can do without. ok is false if
// it is missing or malformed; err is for a file that could not be read.
func ReadOptional[T any](d Dir, name string, decode func([]byte) (T, error)) (value T, ok bool, err error) {
	data, err := d.Read(name)
	if err != nil {
		return value, false, IgnoreMissing(err)
	}
	decoded, malformed := decode(data)
	if malformed != nil {
		return value, false, nil
	}
	return decoded, true, nil
}

// ChunkBytes is how much a pass over whole files reads at once.
const ChunkBytes = 256 << 10
