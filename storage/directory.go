package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// The files of a partition. Those with a suffix are named for an offset.
const (
	logSuffix         = ".log"
	offsetIndexSuffix = ".index"
	timeIndexSuffix   = ".timeindex"
	abortIndexSuffix  = ".txnindex"
	snapshotSuffix    = ".snapshot"

	epochsFile  = "leader-epoch-checkpoint"
	topicIDFile = "partition.metadata"

	// These are Klamm's own; Kafka ignores them.
	checkpointFile = "klamm-checkpoint"
	watermarksFile = "klamm-watermarks"
	movedFile      = "klamm-moved"
)

// Further suffixes mark what is not yet, or no longer, part of a log.
const (
	temporarySuffix = ".tmp"
	cleanedSuffix   = ".cleaned"
	deletedSuffix   = ".deleted"
	// kafkaSwapSuffix marks a compaction that Kafka has committed but not finished.
	kafkaSwapSuffix = ".swap"
)

const offsetDigits = 20

func offsetFile(offset int64, suffix string) string {
	return fmt.Sprintf("%0*d%s", offsetDigits, offset, suffix)
}

func parseOffsetFile(name string) (offset int64, suffix string, ok bool) {
	if len(name) <= offsetDigits {
		return 0, "", false
	}
	number, err := strconv.ParseUint(name[:offsetDigits], 10, 63)
	return int64(number), name[offsetDigits:], err == nil
}

// directory is where one partition's files are, or else a log directory.
type directory struct {
	fs    vfs.FS
	cache *fileCache
	path  string
	// journal is that of the log directory. It is nil outside a store.
	journal *journal
	// closes is nil outside a log, and each handle then has its own.
	closes *closeFailure
}

func (d directory) name() string { return filepath.Base(d.path) }

func (d directory) child(name string) directory {
	d.path = d.join(name)
	return d
}

func (d directory) join(name string) string { return filepath.Join(d.path, name) }

func (d directory) handle(name string) *handle {
	h := &handle{cache: d.cache, fs: d.fs, path: d.join(name), closes: d.closes}
	if h.closes == nil {
		h.closes = new(closeFailure)
	}
	return h
}

func (d directory) read(name string) ([]byte, error) { return vfs.ReadFile(d.fs, d.join(name)) }
func (d directory) write(name string, data []byte) error {
	return vfs.WriteFile(d.fs, d.join(name), data)
}
func (d directory) rename(from, to string) error { return d.fs.Rename(d.join(from), d.join(to)) }
func (d directory) remove(name string) error     { return d.fs.Remove(d.join(name)) }
func (d directory) sync() error                  { return d.closes.afterSync(d.fs.SyncDir(d.path)) }
func (d directory) syncParent() error            { return d.closes.afterSync(d.fs.SyncDir(filepath.Dir(d.path))) }

// syncFile syncs a file, if there is one.
func (d directory) syncFile(name string) error {
	file, err := d.fs.Open(d.join(name))
	if err != nil {
		return ignoreMissing(err)
	}
	return d.closes.afterSync(errors.Join(file.Sync(), file.Close()))
}

// replace swaps a file's content atomically. The new content is sure to survive
// a power cut once the directory is synced.
func (d directory) replace(name string, data []byte) error {
	temporary := name + temporarySuffix
	err := d.write(temporary, data)
	if err == nil {
		err = d.syncFile(temporary)
	}
	if err != nil {
		_ = d.remove(temporary) // failing that, the next start removes it
		return err
	}
	return d.rename(temporary, name)
}

// copyTo brings the copy of a file in target from done bytes up to size, and
// syncs it. It gives up as soon as proceed returns an error.
func (d directory) copyTo(target directory, name string, done, size int64, proceed func() error) (err error) {
	from, err := d.fs.Open(d.join(name))
	if err != nil {
		return err
	}
	defer from.Close()
	open := target.fs.Open
	if done == 0 {
		open = target.fs.Create
	}
	to, err := open(target.join(name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	buffer := make([]byte, min(size-done, scanBytes))
	for done < size {
		chunk := buffer[:min(size-done, scanBytes)]
		if err := errors.Join(proceed(), readFull(from, chunk, done)); err != nil {
			return err
		}
		if _, err := to.WriteAt(chunk, done); err != nil {
			return err
		}
		done += int64(len(chunk))
	}
	return to.Sync()
}

// readFull fills buffer, or fails with io.ErrUnexpectedEOF or a real error.
func readFull(file io.ReaderAt, buffer []byte, position int64) error {
	n, err := file.ReadAt(buffer, position)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func ignoreFull(err error) error {
	if vfs.IsFull(err) && isPassing(err) {
		return nil
	}
	return err
}

// readSideFile decodes a small file that the log can do without. ok is false if
// it is missing or malformed; err is for a file that could not be read.
func readSideFile[T any](d directory, name string, decode func([]byte) (T, error)) (value T, ok bool, err error) {
	data, err := d.read(name)
	if err != nil {
		return value, false, ignoreMissing(err)
	}
	decoded, malformed := decode(data)
	if malformed != nil {
		return value, false, nil
	}
	return decoded, true, nil
}

const topicIDPrefix = "version: 0\ntopic_id: "

func encodeTopicID(id protocol.UUID) []byte { return []byte(topicIDPrefix + id.String()) }

func decodeTopicID(data []byte) (protocol.UUID, error) {
	text, ok := strings.CutPrefix(strings.ReplaceAll(string(data), "\r\n", "\n"), topicIDPrefix)
	if !ok {
		return protocol.UUID{}, errors.New("expected version 0 and a topic id")
	}
	return protocol.ParseUUID(strings.TrimSpace(text))
}

// topicID returns the id of the topic that the directory belongs to, from
// either of the files that hold it.
func (d directory) topicID() (id protocol.UUID, ok bool, err error) {
	if id, ok, err = readSideFile(d, topicIDFile, decodeTopicID); ok || err != nil {
		return id, ok, err
	}
	saved, ok, err := readSideFile(d, checkpointFile, decodeCheckpoint)
	return saved.TopicID, ok, err
}
