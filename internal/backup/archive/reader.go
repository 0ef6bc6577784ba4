package archive

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klamm/klamm/internal/filelock"
	"github.com/klamm/klamm/protocol"
)

const (
	manifestFile = "manifest"
	lockFile     = "lock"
	batchesDir   = "batches"

	// maxManifestBytes is room for some millions of files and offsets.
	maxManifestBytes = 1 << 30
)

// Progress says how far a backup, a check or a restore has got.
type Progress struct{ DoneBytes, TotalBytes int64 }

// Reader reads a backup, which no run can change until it is closed.
type Reader struct {
	*Manifest
	dir    string
	lock   *os.File
	buffer *bufio.Reader
}

// Open reads and checks the manifest. It writes nothing, so the directory may be read-only.
func Open(dir string) (*Reader, error) {
	r := &Reader{dir: dir, buffer: bufio.NewReaderSize(nil, 256<<10)}
	var err error
	if r.lock, _, err = openRegular(filepath.Join(dir, lockFile)); err == nil {
		err = lock(r.lock, dir, filelock.Shared)
	}
	// A copy of a backup may well lack the empty file.
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		r.Manifest, err = readManifest(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s holds no finished backup: it has no file named %s", dir, manifestFile)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close lets backups into the directory again.
func (r *Reader) Close() {
	if r.lock != nil {
		_ = r.lock.Close() // nothing was written to it
	}
}

func lock(file *os.File, dir string, mode filelock.Mode) error {
	locked, err := filelock.Try(file, mode)
	if err == nil && !locked {
		return fmt.Errorf("%s is in use by another klamm backup or restore; try again once that has ended", dir)
	}
	return err
}

func readManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > maxManifestBytes {
		return nil, fmt.Errorf("cannot use %s: it has %d bytes, and the limit is %d", path, size, maxManifestBytes)
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, err
	}
	m, err := parseManifest(content)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return m, nil
}

// openRegular refuses a pipe or a device, whose reads may never end.
func openRegular(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

func fileName(number uint64) string { return fmt.Sprintf("%012d", number) }

func (f File) path(dir string) string { return filepath.Join(dir, batchesDir, fileName(f.Number)) }

// Verify reads every file, and reports each partition that is damaged.
func (r *Reader) Verify(ctx context.Context, tell func(Progress)) error {
	const maxReported = 20
	progress := Progress{TotalBytes: r.Summary().Bytes}
	var damage []error
	for name, p := range r.Partitions() {
		err := r.EachBatch(ctx, name, p, func(batch protocol.Batch) error {
			progress.DoneBytes += int64(len(batch))
			tell(progress)
			return nil
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			if damage = append(damage, err); len(damage) == maxReported {
				break
			}
		}
	}
	return errors.Join(damage...)
}

// EachBatch visits a partition's batches in order. A batch is valid only during its visit. A
// file's checksum is compared at its end, so what was visited counts only if there is no error.
func (r *Reader) EachBatch(ctx context.Context, name protocol.TopicPartition, p *Partition, visit func(protocol.Batch) error) error {
	var endOffset int64
	for _, file := range p.Files {
		var visitErr error
		err := r.readFile(file, func(batch protocol.Batch) error {
			if batch.BaseOffset() < endOffset || batch.LastOffset() < batch.BaseOffset() || batch.LastOffset() >= file.EndOffset || batch.LeaderEpoch() > maxLeaderEpoch {
				return fmt.Errorf("the batch at offset %d is out of place", batch.BaseOffset())
			}
			endOffset = batch.LastOffset() + 1
			if visitErr = context.Cause(ctx); visitErr == nil {
				visitErr = visit(batch)
			}
			return visitErr
		})
		if visitErr != nil {
			return visitErr
		}
		if err != nil {
			return fmt.Errorf("the backup of %s is damaged, in %s: %w", name, file.path(r.dir), err)
		}
	}
	return nil
}

func (r *Reader) readFile(file File, visit func(protocol.Batch) error) error {
	opened, size, err := openRegular(file.path(r.dir))
	if err != nil {
		return err
	}
	defer opened.Close()
	if size != file.Bytes {
		return fmt.Errorf("it has %d bytes, and should have %d", size, file.Bytes)
	}
	sum := sha256.New()
	r.buffer.Reset(io.TeeReader(opened, sum))
	var batch protocol.Batch
	for left := size; left > 0; left -= int64(len(batch)) {
		header, err := r.buffer.Peek(protocol.BatchHeaderSize)
		if err != nil {
			return fmt.Errorf("reading at position %d: %w", size-left, err)
		}
		length := protocol.Batch(header).Size()
		if length < protocol.BatchHeaderSize || int64(length) > left {
			return fmt.Errorf("the batch at position %d has an impossible size", size-left)
		}
		batch = slices.Grow(batch[:0], length)[:length]
		if _, err = io.ReadFull(r.buffer, batch); err == nil {
			_, _, err = protocol.NextBatch(batch)
		}
		if err == nil {
			err = batch.CheckCRC()
		}
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	if hex.EncodeToString(sum.Sum(nil)) != file.SHA256 {
		return errors.New("its checksum does not match")
	}
	return nil
}
