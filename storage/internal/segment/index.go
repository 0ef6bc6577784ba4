package segment

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"sort"
	"sync"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// The kinds of index. The package comment has their layouts.
const (
	OffsetIndex = iota
	TimeIndex
	AbortIndex
	indexKinds
)

// These give the suffix of the file and the size of an entry, by kind of index.
var (
	IndexSuffixes = [indexKinds]string{format.OffsetIndexSuffix, format.TimeIndexSuffix, format.AbortIndexSuffix}
	IndexWidths   = [indexKinds]int{8, 12, 34}
)

// PageBytes is how much of an index is read, or gathered for writing, at once.
const PageBytes = 4096

// pages are buffers for lookups. They have room for an index interval of the
// default size and the header that follows it.
var pages = sync.Pool{New: func() any { return new([PageBytes + 512]byte) }}

// index is a sorted file of entries of one width. The newest entries wait in
// memory, so that an append costs one write and not three.
//
// Neither the file nor pending is ever overwritten, so a copy of an index is a
// snapshot that can be searched with no lock.
type index struct {
	extent
	file    *diskio.Handle
	width   int
	pending []byte
}

// extent describes the entries that are in an index's file.
type extent struct {
	Stored   int32
	Checksum uint32
}

func (x *index) entries() int       { return int(x.Stored) + len(x.pending)/x.width }
func (x *index) storedBytes() int64 { return int64(x.Stored) * int64(x.width) }

// flush writes the pending entries. If it fails they stay pending.
func (x *index) flush() error {
	if len(x.pending) == 0 {
		return nil
	}
	err := x.file.Write(x.pending, x.storedBytes())
	if x.Stored == 0 && errors.Is(err, fs.ErrNotExist) {
		err = vfs.WriteFile(x.file.FS, x.file.Path, x.pending)
	}
	if err != nil {
		return err
	}
	x.Stored += int32(len(x.pending) / x.width)
	x.Checksum = crc32.Update(x.Checksum, format.Castagnoli, x.pending)
	x.pending = nil
	return nil
}

func (x *index) read(ctx context.Context, entries []byte, position int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return diskio.ReadFull(x.file, entries, position)
}

// intact reports whether the file holds what was written to it.
func (x *index) intact() (bool, error) {
	if x.Stored == 0 {
		return true, nil
	}
	sum := crc32.New(format.Castagnoli)
	n, err := io.CopyBuffer(sum, io.NewSectionReader(x.file, 0, x.storedBytes()), make([]byte, min(x.storedBytes(), diskio.ChunkBytes)))
	return n == x.storedBytes() && sum.Sum32() == x.Checksum, diskio.IgnoreMissing(err)
}

// search counts the entries for which before holds, which must be the leading
// ones, and copies the last of them into last.
func (x *index) search(ctx context.Context, last []byte, before func(entry []byte) bool) (int, error) {
	within := func(entries []byte) int {
		n := sort.Search(len(entries)/x.width, func(i int) bool { return !before(entries[i*x.width:]) })
		if n > 0 {
			copy(last, entries[(n-1)*x.width:n*x.width])
		}
		return n
	}
	if n := within(x.pending); n > 0 || x.Stored == 0 {
		return int(x.Stored) + n, nil
	}
	page := pages.Get().(*[PageBytes + 512]byte)
	defer pages.Put(page)
	low, high := 0, int(x.Stored)
	for (high-low)*x.width > PageBytes {
		middle, entry := (low+high)/2, page[:x.width]
		if err := x.read(ctx, entry, int64(middle*x.width)); err != nil {
			return 0, err
		}
		if within(entry) > 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	entries := page[:(high-low)*x.width]
	if err := x.read(ctx, entries, int64(low*x.width)); err != nil {
		return 0, err
	}
	return low + within(entries), nil
}

// each visits the entries from the one numbered first, until visit returns false.
func (x *index) each(ctx context.Context, first int, visit func(entry []byte) bool) error {
	page := pages.Get().(*[PageBytes + 512]byte)
	defer pages.Put(page)
	for next, stored := first, int(x.Stored); next < x.entries(); {
		var entries []byte
		if next < stored {
			entries = page[:min(stored-next, PageBytes/x.width)*x.width]
			if err := x.read(ctx, entries, int64(next*x.width)); err != nil {
				return err
			}
		} else {
			entries = x.pending[(next-stored)*x.width:]
		}
		for ; len(entries) > 0; entries, next = entries[x.width:], next+1 {
			if !visit(entries[:x.width]) {
				return nil
			}
		}
	}
	return nil
}
