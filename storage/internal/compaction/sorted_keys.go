package compaction

import (
	"slices"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

// sortedKeys reads, in order, the offsets of the records that nothing supersedes.
type sortedKeys struct {
	*sorter
	rest *merger
	// inBatch holds those of the batch that was last sought.
	inBatch []int64
}

// sortKeys finds the latest records among more keys than fit in memory. It sorts all
// the round's records by key, which leaves the latest of each, and then those by offset.
func (r *Round) sortKeys() (err error) {
	newSorter := func(name string) *sorter {
		return &sorter{
			fs: r.plan.Dir.FS, path: r.plan.Dir.Join(name + format.TemporarySuffix), pace: r.log.Pace,
			capacity: int(max(2, r.plan.BufferBytes/2/entryBytes)),
		}
	}
	byKey, byOffset, hasher := newSorter("klamm-keys"), newSorter("klamm-offsets"), newKeyHasher()
	defer func() {
		if byKey.close(); err != nil {
			byOffset.close()
		}
	}()
	if err := r.readKeys(0, func(key []byte, offset int64) error { return byKey.add(entry{hasher.hash(key), offset}) }); err != nil {
		return err
	}
	latest, err := byKey.sorted()
	if err != nil {
		return err
	}
	if err := latest.each(func(e entry) error { return byOffset.add(entry{[2]uint64{uint64(e.offset)}, e.offset}) }); err != nil {
		return err
	}
	offsets, err := byOffset.sorted()
	r.keys = &sortedKeys{sorter: byOffset, rest: offsets}
	return err
}

func (k *sortedKeys) seek(batch protocol.Batch) error {
	for k.inBatch = k.inBatch[:0]; k.rest.Len() > 0 && k.rest.first().offset <= batch.LastOffset(); {
		k.inBatch = append(k.inBatch, k.rest.first().offset)
		if err := k.rest.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (k *sortedKeys) superseded(_ []byte, offset int64) bool {
	_, latest := slices.BinarySearch(k.inBatch, offset)
	return !latest
}
