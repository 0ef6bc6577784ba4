package segment

import (
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Saved is a segment as a checkpoint stores it, field by field.
type Saved struct {
	Summary
	Indexes   [indexKinds]extent
	HeaderSum HeaderSum
}

// Saved describes the segment and the index entries that are in its files.
func (s *Segment) Saved() Saved {
	saved := Saved{Summary: s.Summary, HeaderSum: s.HeaderSum}
	for kind := range s.indexes {
		saved.Indexes[kind] = s.indexes[kind].extent
	}
	return saved
}

// Restore returns the segment that saved describes, or nil if the sizes of its index
// files contradict that. files lists d by name. Only the tail's may have grown.
func Restore(d diskio.Dir, saved Saved, files map[string]vfs.Info, isTail bool) *Segment {
	s := New(d, saved.BaseOffset, "")
	s.Summary, s.HeaderSum, s.Changed, s.Verified = saved.Summary, saved.HeaderSum, false, false
	for kind := range s.indexes {
		s.indexes[kind].extent = saved.Indexes[kind]
		info, exists := files[format.OffsetFile(s.BaseOffset, IndexSuffixes[kind])]
		stored := s.indexes[kind].storedBytes()
		if !exists && kind != AbortIndex || info.Size < stored || info.Size > stored && !isTail {
			return nil
		}
	}
	return s
}

// TrimIndexes drops from a restored segment's files the entries that were added after it was saved.
func (s *Segment) TrimIndexes(files map[string]vfs.Info) error {
	for kind := range s.indexes {
		if x := &s.indexes[kind]; files[format.OffsetFile(s.BaseOffset, IndexSuffixes[kind])].Size > x.storedBytes() {
			if err := x.file.Truncate(x.storedBytes()); err != nil {
				return err
			}
		}
	}
	return nil
}
