package storage

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
)

// maxCopiedBytes bounds a read, beyond its first batch, whose range will have to be a copy.
const maxCopiedBytes = 256 << 10

// Range is a run of batches in a segment file, which stays open until Release
// even if the segment is deleted. It belongs to one goroutine at a time.
type Range struct {
	log      *logCore
	position int64
	length   int
	// committed says that the batches were below the high watermark.
	committed bool
	// truncations is the log's count of those that could reach the batches.
	truncations int64

	// The bytes are in file, or else in copied.
	handle *diskio.Handle
	loan   diskio.Loan
	file   vfs.File
	copied []byte
}

// hold secures the bytes. One fetch can name more partitions than a process may
// open files, so when too many are held already it copies them instead.
func (r *Range) hold(data *diskio.Handle) (err error) {
	loan, lent := data.Lend()
	if !lent {
		r.copied = make([]byte, r.length)
		return r.readFrom(data, data.Path, r.copied, 0)
	}
	if r.file, err = data.Acquire(); err != nil {
		loan.End()
		return err
	}
	r.handle, r.loan = data, loan
	return nil
}

func (r *Range) readFrom(file io.ReaderAt, path string, buffer []byte, offset int) error {
	err := diskio.ReadFull(file, buffer, r.position+int64(offset))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &diskio.DamageError{Path: path, Position: r.position, Reason: "the file ends before the batches that were written there"}
	}
	return err
}

// Len returns the size in bytes.
func (r *Range) Len() int { return r.length }

// AppendTo copies the batches to the end of dst. If the log has been truncated
// under them it fails with NOT_LEADER_OR_FOLLOWER, and returns dst as it was.
func (r *Range) AppendTo(dst []byte) ([]byte, error) {
	grown := slices.Grow(dst, r.length)[:len(dst)+r.length]
	if err := r.ReadPart(grown[len(dst):], 0); err != nil {
		return dst, err
	}
	return grown, nil
}

// ReadPart fills part with the bytes from an offset in the range on. It fails as
// AppendTo does, so parts that were read without an error belong together.
func (r *Range) ReadPart(part []byte, offset int) error {
	if r.file == nil {
		copy(part, r.copied[offset:])
		return nil
	}
	err := r.readFrom(r.file, r.handle.Path, part, offset)
	if r.truncated() {
		return protocol.Errorf(kerr.NotLeaderForPartition, "log %s was truncated during the read", r.log.id)
	}
	if err != nil {
		return r.log.ioError(err)
	}
	return nil
}

// truncated reports whether a truncation may have reached the batches since they were located.
func (r *Range) truncated() bool {
	if r.committed {
		return r.log.committedTruncations.Load() != r.truncations
	}
	return r.log.truncations.Load() != r.truncations
}

// Resident returns how many of the bytes the range holds in memory.
func (r *Range) Resident() int { return len(r.copied) }

// File returns where the bytes lie, for sendfile; nil if they may only be copied.
// It is nil too once the log has been truncated, so a sender asks again afterwards.
//
// sendfile passes pages and not a copy, so a truncation can zero bytes that still wait
// in a socket. The receiver's CRC check refuses those. It cannot put other batches
// in their place, since appends then go to a new segment.
func (r *Range) File() (file *os.File, position int64) {
	if r.file == nil || r.truncated() {
		return nil, 0
	}
	return r.file.OS(), r.position
}

// Release ends the use of the range. It may be called again, and on nil.
func (r *Range) Release() {
	if r == nil || r.file == nil {
		return
	}
	r.handle.Release()
	r.loan.End()
	r.file = nil
}
