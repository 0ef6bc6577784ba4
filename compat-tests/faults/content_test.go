package faults

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/klamm/klamm/internal/testkit/nemesis"
)

const (
	// sectorBytes is the most that a disk writes whole or not at all.
	sectorBytes = 512
	// smallFileBytes is the size up to which a sync copies a whole file, however it was written.
	smallFileBytes = 32 << 10
)

// content is what a real disk would hold of a file.
type content struct {
	data     []byte
	modified time.Time
	// written lists where pwrite has been called since the last sync.
	written []span
}

type span struct{ from, to int64 }

func (c *content) clone() *content {
	return &content{slices.Clone(c.data), c.modified, slices.Clone(c.written)}
}

// resize drops the end, or adds zeros.
func (c *content) resize(size int64) {
	c.data = append(c.data, make([]byte, max(size-int64(len(c.data)), 0))...)[:size]
}

// sync catches up with the file. Of a large one, such as a journal that is synced
// after each small write, it reads only what has been overwritten or added.
func (c *content) sync(file io.ReaderAt, info fs.FileInfo) error {
	size := info.Size()
	changes := append(c.written, span{int64(len(c.data)), size})
	if size <= smallFileBytes {
		changes = []span{{0, size}}
	}
	c.resize(size)
	c.written, c.modified = nil, info.ModTime()
	for _, change := range changes {
		change.to = min(change.to, int64(len(c.data)))
		if change.from >= change.to {
			continue
		}
		n, err := file.ReadAt(c.data[change.from:change.to], change.from)
		if errors.Is(err, io.EOF) {
			c.resize(change.from + int64(n)) // it is being truncated
		} else if err != nil {
			return err
		}
	}
	return nil
}

// writeBack takes over some of the sectors in which the cached file differs: either
// the first few, or any. The size becomes the old one, the new one, or one in between.
func (c *content) writeBack(cached []byte, modified time.Time, luck *rand.Rand) {
	sizes := []int{len(c.data), len(cached)}
	if len(cached) > len(c.data) {
		sizes = append(sizes, len(c.data)+luck.IntN(len(cached)-len(c.data)))
	}
	c.resize(int64(sizes[luck.IntN(len(sizes))]))
	c.modified = modified

	var dirty []span
	for from, end := 0, min(len(c.data), len(cached)); from < end; from += sectorBytes {
		if to := min(from+sectorBytes, end); !slices.Equal(c.data[from:to], cached[from:to]) {
			dirty = append(dirty, span{int64(from), int64(to)})
		}
	}
	if luck.IntN(2) == 0 {
		dirty = nemesis.Shuffled(luck, dirty)
	}
	for _, sector := range dirty[:luck.IntN(len(dirty)+1)] {
		copy(c.data[sector.from:sector.to], cached[sector.from:])
	}
}
