package compaction

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

const (
	entryBytes = 24
	// A block is what a merge holds of each run. It has a checksum, since a wrong
	// entry would cost a record. The least size gives way to a buffer that is smaller still.
	minBlockEntries, maxBlockEntries = 16, 2048
	blockHeaderBytes                 = 6
	// wantedFanIn is how many runs are merged at once, unless blocks reach either bound.
	wantedFanIn = 1024
)

type entry struct {
	key    [2]uint64
	offset int64
}

// compareEntries orders by key, with the latest offset first.
func compareEntries(a, b entry) int {
	if a.key[0] != b.key[0] {
		return cmp.Compare(a.key[0], b.key[0])
	}
	return cmp.Or(cmp.Compare(a.key[1], b.key[1]), cmp.Compare(b.offset, a.offset))
}

// sorter is an external merge sort that keeps only the latest entry of each key.
// Its runs lie one after another in a scratch file, which is never synced.
type sorter struct {
	fs   vfs.FS
	path string
	pace func(bytes int) error
	// capacity is how many entries it may have in memory.
	capacity int

	entries []entry
	file    vfs.File
	size    int64
	runs    []run
}

// run is a stretch of the file with sorted entries, in blocks that are full but for the last.
type run struct{ from, to int64 }

func (s *sorter) blockEntries() int {
	return min(max(s.capacity/wantedFanIn, minBlockEntries), maxBlockEntries, s.capacity/2)
}

func (s *sorter) add(e entry) error {
	if s.entries == nil {
		s.entries = make([]entry, 0, s.capacity)
	}
	if s.entries = append(s.entries, e); len(s.entries) < s.capacity {
		return nil
	}
	return s.spill()
}

func (s *sorter) spill() error {
	slices.SortFunc(s.entries, compareEntries)
	latest := slices.CompactFunc(s.entries, func(a, b entry) bool { return a.key == b.key })
	s.entries = s.entries[:0]
	return s.writeRun(func(write func(entry) error) error {
		for _, e := range latest {
			if err := write(e); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sorter) writeRun(each func(write func(entry) error) error) error {
	from, fullBlock := s.size, s.blockEntries()*entryBytes
	var block, pending []byte
	err := each(func(e entry) (err error) {
		for _, word := range [...]uint64{e.key[0], e.key[1], uint64(e.offset)} {
			block = binary.BigEndian.AppendUint64(block, word)
		}
		if len(block) == fullBlock {
			pending, block = append(pending, format.AddChecksum(0, block)...), block[:0]
		}
		if len(pending) >= diskio.ChunkBytes {
			pending, err = pending[:0], s.write(pending)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(block) > 0 {
		pending = append(pending, format.AddChecksum(0, block)...)
	}
	if err = s.write(pending); s.size > from {
		s.runs = append(s.runs, run{from, s.size})
	}
	return err
}

func (s *sorter) write(data []byte) (err error) {
	if len(data) == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = s.fs.Create(s.path); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		return err
	}
	s.size += int64(len(data))
	return s.pace(len(data))
}

// sorted ends the input.
func (s *sorter) sorted() (*merger, error) {
	err := s.spill()
	s.entries = nil
	for fanIn := s.capacity / s.blockEntries(); err == nil && len(s.runs) > fanIn; {
		// No more are merged early than it takes for the rest to fit in the last merge.
		count := min(fanIn, len(s.runs)-fanIn+1)
		var m *merger
		if m, err = s.merge(s.runs[:count]); err == nil {
			s.runs = s.runs[count:]
			err = s.writeRun(m.each)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.merge(s.runs)
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()      // all that was read has passed its checksum
		_ = s.fs.Remove(s.path) // failing that, the next start removes it
	}
}

// cursor is a place in a run.
type cursor struct {
	entry
	unread run
	// block is what follows the entry in buffer.
	buffer, block []byte
}

// step moves a cursor on to its next entry, which must exist.
func (s *sorter) step(c *cursor) (err error) {
	if len(c.block) == 0 {
		data := c.buffer[:min(int64(len(c.buffer)), c.unread.to-c.unread.from)]
		if err := diskio.ReadFull(s.file, data, c.unread.from); err != nil {
			return err
		}
		if c.block, err = format.StripChecksum(0, data); err != nil {
			return fmt.Errorf("%s at position %d: %w", s.path, c.unread.from, err)
		}
		c.unread.from += int64(len(data))
		err = s.pace(len(data))
	}
	c.entry = entry{[2]uint64{binary.BigEndian.Uint64(c.block), binary.BigEndian.Uint64(c.block[8:])}, format.Int64At(c.block, 16)}
	c.block = c.block[entryBytes:]
	return err
}

// merger yields the entries of several runs in order. It is a heap of their cursors.
type merger struct {
	sorter  *sorter
	cursors []*cursor
}

func (s *sorter) merge(runs []run) (*merger, error) {
	m := &merger{sorter: s}
	for _, r := range runs {
		c := &cursor{unread: r, buffer: make([]byte, blockHeaderBytes+s.blockEntries()*entryBytes)}
		if err := s.step(c); err != nil {
			return nil, err
		}
		heap.Push(m, c)
	}
	return m, nil
}

func (m *merger) Len() int { return len(m.cursors) }
func (m *merger) Less(i, j int) bool {
	return compareEntries(m.cursors[i].entry, m.cursors[j].entry) < 0
}
func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merger) Push(c any)    { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Pop() any {
	last := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return last
}

func (m *merger) first() entry { return m.cursors[0].entry }

// advance moves on to the next key.
func (m *merger) advance() error {
	for key := m.first().key; m.Len() > 0 && m.first().key == key; {
		c := m.cursors[0]
		if len(c.block) == 0 && c.unread.from == c.unread.to {
			heap.Pop(m)
			continue
		}
		if err := m.sorter.step(c); err != nil {
			return err
		}
		heap.Fix(m, 0)
	}
	return nil
}

func (m *merger) each(visit func(entry) error) (err error) {
	for err == nil && m.Len() > 0 {
		if err = visit(m.first()); err == nil {
			err = m.advance()
		}
	}
	return err
}
