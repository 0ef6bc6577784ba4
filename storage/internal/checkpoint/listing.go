package checkpoint

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Listing is what a partition's directory says of itself, before any batch is read.
type Listing struct {
	Dir   diskio.Dir
	Files map[string]vfs.Info
	// BaseOffsets holds the base offset of each segment file, in order.
	BaseOffsets []int64
	// Saved is the checkpoint, or stands in for one that is missing.
	Saved Checkpoint
	// Watermarks are the highest that either file knows.
	Watermarks Watermarks
	// Tail describes no segment unless it is later than the checkpoint.
	Tail Tail
	// Inherited says that nothing tells how far the log was synced, as in a
	// directory that Kafka wrote. All but the last segment then count as synced.
	Inherited bool
}

// ReadListing lists a partition's directory, and reads its checkpoint and watermarks.
func ReadListing(d diskio.Dir) (*Listing, error) {
	infos, err := d.FS.List(d.Path)
	if err != nil {
		return nil, err
	}
	v := &Listing{Dir: d, Files: make(map[string]vfs.Info, len(infos))}
	for _, info := range infos {
		v.Files[info.Name] = info
		if strings.HasSuffix(info.Name, format.KafkaSwapSuffix) {
			return nil, fmt.Errorf("%s is from a compaction that Kafka did not finish; start Kafka on it and stop it cleanly", d.Join(info.Name))
		}
		if base, suffix, ok := format.ParseOffsetFile(info.Name); ok && suffix == format.LogSuffix {
			v.BaseOffsets = append(v.BaseOffsets, base)
		}
	}
	saved, found, err := diskio.ReadOptional(d, format.CheckpointFile, Decode)
	if err != nil {
		return nil, err
	}
	marks, _, err := diskio.ReadOptional(d, format.WatermarksFile, func(data []byte) (Watermarks, error) {
		v.Tail, _ = decodeTail(data) // the first release wrote none
		return DecodeWatermarks(data)
	})
	if err != nil {
		return nil, err
	}
	if v.Tail.EndOffset <= saved.EndOffset {
		v.Tail = Tail{TopicID: v.Tail.TopicID}
	}
	v.Saved, v.Watermarks = saved, marks.RaisedTo(saved.Watermarks)
	if !found {
		v.Inherited = len(v.BaseOffsets) > 0 && (v.Has(format.CheckpointFile) || !v.Has(format.WatermarksFile))
		if v.Inherited {
			v.Watermarks.EndOffset = max(v.Watermarks.EndOffset, v.BaseOffsets[len(v.BaseOffsets)-1])
		}
		v.Saved.EndOffset = v.Watermarks.EndOffset
	}
	return v, nil
}

// Has reports whether the directory has a file of that name.
func (v *Listing) Has(name string) bool {
	_, ok := v.Files[name]
	return ok
}

// DataFile describes a segment's .log file. It is the zero value if there is none.
func (v *Listing) DataFile(baseOffset int64) vfs.Info {
	return v.Files[format.OffsetFile(baseOffset, format.LogSuffix)]
}

// MissingData lists the segments that are missing, or shorter than when they were
// synced. The oldest may be missing: retention removes them unrecorded from a
// full disk, and so might an operator.
func (v *Listing) MissingData() (losses []segment.Loss) {
	for _, saved := range v.Saved.Segments {
		name := format.OffsetFile(saved.BaseOffset, format.LogSuffix)
		info, exists := v.Files[name]
		damage := diskio.DamageError{Path: v.Dir.Join(name), Position: info.Size}
		switch {
		case !exists && saved.BaseOffset < v.Watermarks.StartOffset && saved.EndOffset <= v.Watermarks.StartOffset:
			continue // retention's removals reach the disk in any order
		case !exists && (len(v.BaseOffsets) == 0 || saved.BaseOffset > v.BaseOffsets[0]):
			damage.Reason = "the file is missing"
		case exists && info.Size < saved.Size:
			damage.Reason = fmt.Sprintf("the file ends here, but %d bytes were synced", saved.Size)
		default:
			continue
		}
		losses = append(losses, segment.Loss{DamageError: damage, FromOffset: saved.BaseOffset, ToOffset: saved.EndOffset})
	}
	return losses
}

// listed returns what the checkpoint says of a segment.
func (v *Listing) listed(baseOffset int64) (segment.Saved, bool) {
	at, ok := slices.BinarySearchFunc(v.Saved.Segments, baseOffset, func(s segment.Saved, base int64) int { return cmp.Compare(s.BaseOffset, base) })
	if !ok {
		return segment.Saved{}, false
	}
	return v.Saved.Segments[at], true
}

// LastOffsetOf bounds the offsets in a segment by the next one that must follow it.
// No CRC covers a batch's base offset, so only its neighbours can show it wrong.
func (v *Listing) LastOffsetOf(baseOffset int64) int64 {
	at, _ := slices.BinarySearch(v.BaseOffsets, baseOffset+1)
	for _, next := range v.BaseOffsets[at:] {
		if !v.MayBeMerged(next) {
			return next - 1
		}
	}
	return math.MaxInt64
}

// MayBeMerged reports whether a segment could be one that compaction has merged
// into an earlier one. The checkpoint leaves those out.
func (v *Listing) MayBeMerged(baseOffset int64) bool {
	_, listed := v.listed(baseOffset)
	last, found := v.Saved.Last()
	return found && !listed && baseOffset < last.BaseOffset
}

// FromCheckpoint returns the segment as the checkpoint describes it, if its files
// bear that out. Only the tail may have grown since.
func (v *Listing) FromCheckpoint(baseOffset int64, isTail bool) *segment.Segment {
	saved, listed := v.listed(baseOffset)
	if !listed || v.Has(format.DamagedFile) {
		return nil
	}
	data := v.DataFile(baseOffset)
	untouched := data.Size == saved.Size && data.Modified.UnixNano() == saved.ModifiedNs
	if grown := isTail && data.Size > saved.Size; !untouched && !grown {
		return nil
	}
	return segment.Restore(v.Dir, saved, v.Files, isTail)
}

// Leftovers lists the files that belong to none of segments. keptSnapshot is the
// offset of the one snapshot that may stay without a segment that begins there.
func (v *Listing) Leftovers(segments []*segment.Segment, keptSnapshot int64) (names []string) {
	for name := range v.Files {
		offset, suffix, numbered := format.ParseOffsetFile(name)
		switch {
		case strings.HasSuffix(name, format.TemporarySuffix), strings.HasSuffix(name, format.CleanedSuffix), strings.HasSuffix(name, format.DeletedSuffix):
		case !numbered, segments[segment.NumberAt(segments, offset)].BaseOffset == offset:
			continue
		case suffix == format.SnapshotSuffix && offset != keptSnapshot:
		case suffix == format.LogSuffix, slices.Contains(segment.IndexSuffixes[:], suffix):
		default:
			continue
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
