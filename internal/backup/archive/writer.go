package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/internal/filelock"
	"github.com/klamm/klamm/internal/vfs"
)

const (
	nextManifestFile = "manifest.new"
	concurrentSyncs  = 8
)

// Writer is the one run that may change a backup's directory.
type Writer struct {
	// Previous is the backup that the directory held, or nil.
	Previous *Manifest
	dir      string
	lock     *os.File
	// kept names the files that a manifest on the disk may need.
	kept []*Manifest
	// The files of this run are numbered from firstNumber up to lastNumber.
	firstNumber uint64
	lastNumber  atomic.Uint64
}

// Begin takes over a directory that is new, empty or a backup's, and makes it private.
func Begin(dir string) (_ *Writer, err error) {
	if err := checkOurs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	w := &Writer{dir: dir}
	if w.lock, err = os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err = w.prepare(); err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	return w, nil
}

// checkOurs keeps a backup out of a directory that has other uses.
func checkOurs(dir string) error {
	if file, _, err := openRegular(filepath.Join(dir, manifestFile)); err == nil {
		defer file.Close()
		if _, err := fmt.Fscanf(file, versionFormat, new(int)); err == nil {
			return nil
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	begun := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == lockFile })
	for _, entry := range entries {
		name := entry.Name()
		if name != "lost+found" && (!begun || name != lockFile && name != batchesDir && name != nextManifestFile) {
			return fmt.Errorf("%s is neither empty nor a backup (it holds %q); name another directory", dir, name)
		}
	}
	return nil
}

func (w *Writer) prepare() (err error) {
	if err := lock(w.lock, w.dir, filelock.Exclusive); err != nil {
		return err
	}
	if w.Previous, err = readManifest(w.dir); err == nil {
		w.kept = []*Manifest{w.Previous}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nback up to another directory", err)
	}
	if err := errors.Join(os.Chmod(w.dir, 0o700), os.MkdirAll(filepath.Join(w.dir, batchesDir), 0o700)); err != nil {
		return err
	}
	// A run that was killed may have renamed its manifest into place, and not synced that.
	if err := errors.Join(vfs.OS.SyncDir(w.dir), vfs.OS.SyncDir(filepath.Join(w.dir, ".."))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for number := range w.keptNumbers() {
		w.lastNumber.Store(max(w.lastNumber.Load(), number))
	}
	w.firstNumber = w.lastNumber.Load() + 1
	return w.sweep()
}

// Has reports whether a file of the previous backup is there, at its size.
func (w *Writer) Has(file File) bool {
	info, err := os.Stat(file.path(w.dir))
	return err == nil && info.Size() == file.Bytes
}

// Draft is a file that is being written. It holds no descriptor, so every partition can have one.
type Draft struct {
	file File
	dir  string
	sum  hash.Hash
}

// NewFile returns a file that appears at its first append. It may be called from any goroutine.
func (w *Writer) NewFile() *Draft {
	return &Draft{file: File{Number: w.lastNumber.Add(1)}, dir: w.dir, sum: sha256.New()}
}

// Append adds whole batches, and returns the file as it is now. After an error the run must be given up.
func (d *Draft) Append(batches []byte, endOffset int64) (File, error) {
	flags := os.O_WRONLY | os.O_APPEND
	if d.file.Bytes == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	opened, err := os.OpenFile(d.file.path(d.dir), flags, 0o600)
	if err != nil {
		return File{}, err
	}
	_, err = opened.Write(batches)
	d.sum.Write(batches)
	d.file.Bytes, d.file.EndOffset, d.file.SHA256 = d.file.Bytes+int64(len(batches)), endOffset, hex.EncodeToString(d.sum.Sum(nil))
	return d.file, errors.Join(err, opened.Close())
}

// Discard frees a file at once if this run has written it. Any other stays until the run has committed.
func (w *Writer) Discard(file File) {
	if file.Number >= w.firstNumber {
		_ = os.Remove(file.path(w.dir)) // Close tries again
	}
}

// Commit makes a manifest the directory's backup.
func (w *Writer) Commit(m *Manifest) error {
	content, err := m.encode()
	if err != nil {
		return fmt.Errorf("the new manifest is not valid: %w", err)
	}
	if len(content) > maxManifestBytes {
		return fmt.Errorf("the manifest would have %d bytes, and the limit is %d; back up to a new directory", len(content), maxManifestBytes)
	}
	next := filepath.Join(w.dir, nextManifestFile)
	if err := os.WriteFile(next, content, 0o600); err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(concurrentSyncs)
	for _, p := range m.Partitions() {
		for _, file := range p.Files {
			if file.Number >= w.firstNumber {
				syncs.Go(func() error { return syncFile(file.path(w.dir)) })
			}
		}
	}
	if err := errors.Join(syncs.Wait(), syncFile(next), vfs.OS.SyncDir(filepath.Join(w.dir, batchesDir)), vfs.OS.SyncDir(w.dir)); err != nil {
		return err
	}
	// Until the rename is synced, a power cut can bring back either manifest.
	w.kept = append(w.kept, m)
	if err := errors.Join(os.Rename(next, filepath.Join(w.dir, manifestFile)), vfs.OS.SyncDir(w.dir)); err != nil {
		return err
	}
	w.kept = []*Manifest{m}
	return nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Close removes the files that the directory's backup does not need, and unlocks it.
func (w *Writer) Close() error { return errors.Join(w.sweep(), w.lock.Close()) }

func (w *Writer) keptNumbers() map[uint64]bool {
	numbers := map[uint64]bool{}
	for _, m := range w.kept {
		for _, p := range m.Partitions() {
			for _, file := range p.Files {
				numbers[file.Number] = true
			}
		}
	}
	return numbers
}

func (w *Writer) sweep() error {
	kept := w.keptNumbers()
	entries, err := os.ReadDir(filepath.Join(w.dir, batchesDir))
	for _, entry := range entries {
		if number, _ := strconv.ParseUint(entry.Name(), 10, 64); entry.Name() == fileName(number) && !kept[number] {
			err = errors.Join(err, os.Remove(File{Number: number}.path(w.dir)))
		}
	}
	if failure := os.Remove(filepath.Join(w.dir, nextManifestFile)); !errors.Is(failure, fs.ErrNotExist) {
		err = errors.Join(err, failure)
	}
	return err
}
