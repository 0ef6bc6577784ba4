package protocol

import "math"

// Retain returns the batch with only the records that keep accepts, at their
// old offsets and with the header's producer and offset range intact, as
// compaction needs. A deleteHorizon of 0 or more is stamped on a batch that has
// none. If nothing changes it returns b itself; if nothing is kept, an empty
// batch. keep sees each record once, in order, as [Batch.Keys] gives it, so no
// value is ever held whole.
func (b Batch) Retain(keep func(*Record) bool, deleteHorizon int64) (Batch, error) {
	records := b.Keys()
	var verdicts []bool
	kept := 0
	for record := records.Next(); record != nil; record = records.Next() {
		verdict := keep(record)
		verdicts = append(verdicts, verdict)
		if verdict {
			kept++
		}
	}
	if err := records.Close(); err != nil {
		return nil, err
	}

	oldHorizon, stamped := b.DeleteHorizon()
	if stamped {
		deleteHorizon = oldHorizon
	}
	hasHorizon := kept > 0 && (stamped || deleteHorizon >= 0)
	if kept == len(verdicts) && (stamped || !hasHorizon) {
		return b, nil
	}

	// The horizon takes the place of the base timestamp, so every delta changes.
	plan := rewrite{codec: b.Codec(), verdicts: verdicts, baseTimestamp: deleteHorizon, pinned: hasHorizon, maxBytes: math.MaxInt32}
	if kept == 0 {
		plan.codec = Uncompressed
	}
	retained, err := plan.apply(b)
	if err != nil {
		return nil, err
	}
	retained.Place(b.BaseOffset(), b.LeaderEpoch())
	retained.putInt32(atLastOffsetDelta, b.int32At(atLastOffsetDelta))
	retained.set(b.int16At(atAttributes) & (logAppendTimeFlag | controlFlag))
	if hasHorizon {
		retained.set(deleteHorizonFlag)
	}
	if kept == 0 {
		retained.putInt64(atMaxTimestamp, b.MaxTimestamp())
	}
	return retained.seal(), nil
}
