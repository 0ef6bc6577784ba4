package storage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"sort"
	"sync"

	"github.com/klamm/klamm/internal/vfs"
)

// The three indexes of a segment. Entries are big-endian, and an int32 offset
// counts from the segment's base.
//
//	.index      offset int32, position int32
//	            the batch at position ends with offset
//	.timeindex  timestamp int64, offset int32
//	            the batch that ends with offset is the first to reach timestamp
//	.txnindex   version int16, producerId, firstOffset, lastOffset, lastStableOffset int64
//	            a transaction whose abort marker is in this segment
const (
	offsetIndex = iota
	timeIndex
	abortIndex
	indexKinds
)

var (
	indexSuffixes = [indexKinds]string{offsetIndexSuffix, timeIndexSuffix, abortIndexSuffix}
	indexWidths   = [indexKinds]int{8, 12, 34}
)

func int16At(data []byte, at int) int16 { return int16(binary.BigEndian.Uint16(data[at:])) }
func int32At(data []byte, at int) int32 { return int32(binary.BigEndian.Uint32(data[at:])) }
func int64At(data []byte, at int) int64 { return int64(binary.BigEndian.Uint64(data[at:])) }

func appendInt16(data []byte, n int16) []byte { return binary.BigEndian.AppendUint16(data, uint16(n)) }
func appendInt32(data []byte, n int32) []byte { return binary.BigEndian.AppendUint32(data, uint32(n)) }
func appendInt64(data []byte, n int64) []byte { return binary.BigEndian.AppendUint64(data, uint64(n)) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// pageBytes is how much of an index is read, or gathered for writing, at once.
const pageBytes = 4096

// pages are buffers for lookups. They have room for an index interval of the
// default size and the header that follows it.
var pages = sync.Pool{New: func() any { return new([pageBytes + 512]byte) }}

// index is a sorted file of entries of one width. The newest entries wait in
// memory, so that an append costs one write and not three.
//
// Neither the file nor pending is ever overwritten, so a copy of an index is a
// snapshot that can be searched with no lock.
type index struct {
	extent
	file    *handle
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
	err := x.file.write(x.pending, x.storedBytes())
	if x.Stored == 0 && errors.Is(err, fs.ErrNotExist) {
		err = vfs.WriteFile(x.file.fs, x.file.path, x.pending)
	}
	if err != nil {
		return err
	}
	x.Stored += int32(len(x.pending) / x.width)
	x.Checksum = crc32.Update(x.Checksum, castagnoli, x.pending)
	x.pending = nil
	return nil
}

// intact reports whether the file holds what was written to it.
func (x *index) intact() (bool, error) {
	if x.Stored == 0 {
		return true, nil
	}
	sum := crc32.New(castagnoli)
	n, err := io.CopyBuffer(sum, io.NewSectionReader(x.file, 0, x.storedBytes()), make([]byte, min(x.storedBytes(), scanBytes)))
	return n == x.storedBytes() && sum.Sum32() == x.Checksum, ignoreMissing(err)
}

// search counts the entries for which before holds, which must be the leading
// ones, and copies the last of them into last.
func (x *index) search(last []byte, before func(entry []byte) bool) (int, error) {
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
	page := pages.Get().(*[pageBytes + 512]byte)
	defer pages.Put(page)
	low, high := 0, int(x.Stored)
	for (high-low)*x.width > pageBytes {
		middle, entry := (low+high)/2, page[:x.width]
		if err := readFull(x.file, entry, int64(middle*x.width)); err != nil {
			return 0, err
		}
		if within(entry) > 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	entries := page[:(high-low)*x.width]
	if err := readFull(x.file, entries, int64(low*x.width)); err != nil {
		return 0, err
	}
	return low + within(entries), nil
}

// each visits the entries from the one numbered first, until visit returns false.
func (x *index) each(first int, visit func(entry []byte) bool) error {
	page := pages.Get().(*[pageBytes + 512]byte)
	defer pages.Put(page)
	for next, stored := first, int(x.Stored); next < x.entries(); {
		var entries []byte
		if next < stored {
			entries = page[:min(stored-next, pageBytes/x.width)*x.width]
			if err := readFull(x.file, entries, int64(next*x.width)); err != nil {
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
