package storage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/vfs"
)

// survey is what a partition's directory says of itself, before any batch is read.
type survey struct {
	dir   directory
	files map[string]vfs.Info
	// bases holds the base offset of each segment file, in order.
	bases []int64
	// saved is the checkpoint, or stands in for one that is missing.
	saved checkpoint
	// marks are the highest that either file knows.
	marks watermarks
	// inherited says that nothing tells how far the log was synced, as in a
	// directory that Kafka wrote. All but the last segment then count as synced.
	inherited bool
}

func (d directory) survey() (*survey, error) {
	infos, err := d.fs.List(d.path)
	if err != nil {
		return nil, err
	}
	v := &survey{dir: d, files: make(map[string]vfs.Info, len(infos))}
	for _, info := range infos {
		v.files[info.Name] = info
		if strings.HasSuffix(info.Name, kafkaSwapSuffix) {
			return nil, fmt.Errorf("%s is from a compaction that Kafka did not finish; start Kafka on it and stop it cleanly", d.join(info.Name))
		}
		if base, suffix, ok := parseOffsetFile(info.Name); ok && suffix == logSuffix {
			v.bases = append(v.bases, base)
		}
	}
	saved, vouched, err := readSideFile(d, checkpointFile, decodeCheckpoint)
	if err != nil {
		return nil, err
	}
	marks, _, err := readSideFile(d, watermarksFile, decodeWatermarks)
	if err != nil {
		return nil, err
	}
	v.saved, v.marks = saved, marks.raisedTo(saved.watermarks)
	if !vouched {
		v.inherited = len(v.bases) > 0 && (v.has(checkpointFile) || !v.has(watermarksFile))
		if v.inherited {
			v.marks.EndOffset = max(v.marks.EndOffset, v.bases[len(v.bases)-1])
		}
		v.saved.EndOffset = v.marks.EndOffset
	}
	return v, nil
}

func (v *survey) has(name string) bool {
	_, ok := v.files[name]
	return ok
}

func (v *survey) dataFile(baseOffset int64) vfs.Info {
	return v.files[offsetFile(baseOffset, logSuffix)]
}

// losses lists the segments that are missing, or shorter than when they were
// synced. The oldest may be missing: retention removes them unrecorded from a
// full disk, and so might an operator.
func (v *survey) losses() (losses []Loss) {
	for _, saved := range v.saved.segments {
		name := offsetFile(saved.BaseOffset, logSuffix)
		info, exists := v.files[name]
		damage := DamageError{Path: v.dir.join(name), Position: info.Size}
		switch {
		case !exists && saved.BaseOffset < v.marks.StartOffset && saved.EndOffset <= v.marks.StartOffset:
			continue // retention's removals reach the disk in any order
		case !exists && (len(v.bases) == 0 || saved.BaseOffset > v.bases[0]):
			damage.Reason = "the file is missing"
		case exists && info.Size < saved.Size:
			damage.Reason = fmt.Sprintf("the file ends here, but %d bytes were synced", saved.Size)
		default:
			continue
		}
		losses = append(losses, Loss{DamageError: damage, FromOffset: saved.BaseOffset, ToOffset: saved.EndOffset})
	}
	return losses
}

// listed returns what the checkpoint says of a segment.
func (v *survey) listed(baseOffset int64) (savedSegment, bool) {
	at, ok := slices.BinarySearchFunc(v.saved.segments, baseOffset, func(s savedSegment, base int64) int { return cmp.Compare(s.BaseOffset, base) })
	if !ok {
		return savedSegment{}, false
	}
	return v.saved.segments[at], true
}

// lastOffsetOf bounds the offsets in a segment by the next one that must follow it.
// No CRC covers a batch's base offset, so only its neighbours can show it wrong.
func (v *survey) lastOffsetOf(baseOffset int64) int64 {
	at, _ := slices.BinarySearch(v.bases, baseOffset+1)
	for _, next := range v.bases[at:] {
		if !v.mayBeMerged(next) {
			return next - 1
		}
	}
	return math.MaxInt64
}

// mayBeMerged reports whether a segment could be one that compaction has merged
// into an earlier one. The checkpoint leaves those out.
func (v *survey) mayBeMerged(baseOffset int64) bool {
	_, listed := v.listed(baseOffset)
	last, vouched := v.saved.last()
	return vouched && !listed && baseOffset < last.BaseOffset
}

// vouchedFor returns the segment as the checkpoint describes it, if its files
// bear that out. Only the tail may have grown since.
func (v *survey) vouchedFor(baseOffset int64, isTail bool) *segment {
	saved, listed := v.listed(baseOffset)
	if !listed {
		return nil
	}
	data := v.dataFile(baseOffset)
	untouched := data.Size == saved.Size && data.Modified.UnixNano() == saved.ModifiedNs
	if grown := isTail && data.Size > saved.Size; !untouched && !grown {
		return nil
	}
	s := v.dir.segment(baseOffset, "")
	s.summary, s.changed, s.verified = saved.summary, false, false
	for kind := range s.indexes {
		s.indexes[kind].extent = saved.Indexes[kind]
		info, exists := v.files[offsetFile(baseOffset, indexSuffixes[kind])]
		stored := s.indexes[kind].storedBytes()
		if !exists && kind != abortIndex || info.Size < stored || info.Size > stored && !isTail {
			return nil
		}
	}
	return s
}

// leftovers lists the files that belong to none of segments. keptSnapshot is the
// offset of the one snapshot that may stay without a segment that begins there.
func (v *survey) leftovers(segments []*segment, keptSnapshot int64) (names []string) {
	for name := range v.files {
		offset, suffix, numbered := parseOffsetFile(name)
		switch {
		case strings.HasSuffix(name, temporarySuffix), strings.HasSuffix(name, cleanedSuffix), strings.HasSuffix(name, deletedSuffix):
		case !numbered, segments[segmentAt(segments, offset)].BaseOffset == offset:
			continue
		case suffix == snapshotSuffix && offset != keptSnapshot:
		case suffix == logSuffix, slices.Contains(indexSuffixes[:], suffix):
		default:
			continue
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
