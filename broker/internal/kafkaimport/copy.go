package kafkaimport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// copyChunkBytes is how much is copied between two looks at the context.
const copyChunkBytes = 32 << 20

func (j *job) copyPartitions(ctx context.Context) error {
	var doneBytes int64
	for _, p := range j.partitions {
		if p.isBlank() {
			continue
		}
		err := p.copyTo(j.dirOfCopy(p), func(copiedBytes int64) error {
			doneBytes += copiedBytes
			j.tell("copying", p, doneBytes)
			return context.Cause(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyTo copies the segments, and the side files that can know more than the
// batches that are left. It syncs nothing: the log's first checkpoint does.
func (p *partition) copyTo(dir string, proceed func(copiedBytes int64) error) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("topic %s differs from another only in letter case, which the disk of %s ignores; import to another disk", p.Topic, filepath.Dir(dir))
	} else if err != nil {
		return err
	}
	for _, segment := range p.segments {
		if err := copyFile(segment.path, dir, proceed); err != nil {
			return err
		}
	}
	snapshots, err := listNumbered(p.dir, ".snapshot")
	if err != nil {
		return err
	}
	sideFiles := []string{filepath.Join(p.dir, "leader-epoch-checkpoint")}
	for _, snapshot := range snapshots {
		sideFiles = append(sideFiles, snapshot.path)
	}
	for _, path := range sideFiles {
		if err := copyFile(path, dir, func(int64) error { return nil }); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyFile(path, dir string, proceed func(copiedBytes int64) error) error {
	original, err := os.Open(path)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	copied, err := os.Create(filepath.Join(dir, info.Name()))
	if err != nil {
		return err
	}
	for left := info.Size(); left > 0 && err == nil; left -= copyChunkBytes {
		chunk := min(left, copyChunkBytes)
		if _, err = io.CopyN(copied, original, chunk); err == nil {
			err = proceed(chunk)
		}
	}
	if err = errors.Join(err, copied.Close()); err != nil {
		return err
	}
	// Retention goes by this time for records that have none.
	return os.Chtimes(copied.Name(), time.Time{}, info.ModTime())
}

func (j *job) dirOfCopy(p *partition) string { return filepath.Join(j.DataDir, p.String()) }
