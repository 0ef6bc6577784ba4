package protocol

import "math"

// wholesome describes a record that needs no closer look.
type wholesome struct {
	// A timestamp is in range if it is at most span after earliest, in the
	// arithmetic of uint64.
	earliest int64
	span     uint64
	needsKey bool
	// inspection, unless nil, must be known to pass the record.
	inspection *Inspection
}

// skipWholesome passes over records for as long as they are wholly at hand,
// well formed, numbered in order and wholesome, and returns their latest
// timestamp. It reports nothing: Next takes the record that stopped it.
//
// Every produced record goes through here, so it keeps to local variables and
// to numbers of at most three bytes.
func (r *RecordReader) skipWholesome(want wholesome) (maxTimestamp int64) {
	data, left := r.window.unread, r.left
	index := int(r.batch.RecordCount() - left)
	baseTimestamp := r.batch.baseTimestamp()
	maxTimestamp = noTimestamp

	for ; left > 0; left, index = left-1, index+1 {
		size, at := shortUvarint(data, 0)
		end := at + size>>1
		if size&1 != 0 || end > len(data) || size>>1 > r.maxRecordBytes {
			break
		}
		delta, at := shortUvarint(data, at+1)
		timestamp := baseTimestamp + int64(delta>>1^-(delta&1))
		if uint64(timestamp-want.earliest) > want.span {
			break
		}
		offsetDelta, at := shortUvarint(data, at)
		if offsetDelta != index<<1 {
			break
		}
		keySize, at := shortUvarint(data, at)
		key := field{at, keySize}
		if keySize&1 == 0 {
			at += keySize >> 1
		} else if want.needsKey {
			break
		}
		valueSize, at := shortUvarint(data, at)
		value := field{at, valueSize}
		if valueSize&1 == 0 {
			at += valueSize >> 1
		}
		bare := at == end-1 && data[at] == 0
		if i := want.inspection; i == nil {
			if !bare && skipHeaders(data, at, end) != end {
				break
			}
		} else if (!bare || !i.Value.passAtOnce(data, value) || !i.Key.passAtOnce(data, key)) && !i.passHeaders(data, at, end, key, value) {
			break
		}
		maxTimestamp = max(maxTimestamp, timestamp)
		data = data[end:]
	}
	r.window.unread, r.left = data, left
	return maxTimestamp
}

// skipHeaders returns a position past end if they are malformed.
func skipHeaders(data []byte, at, end int) int {
	count, at := shortUvarint(data, at)
	if count&1 != 0 || count>>1 > maxHeaders {
		return end + 1
	}
	for count >>= 1; count > 0 && at <= end; count-- {
		keySize, next := shortUvarint(data, at)
		if keySize&1 != 0 {
			return end + 1
		}
		var valueSize int
		if valueSize, at = shortUvarint(data, next+keySize>>1); valueSize&1 == 0 {
			at += valueSize >> 1
		}
	}
	return at
}

// shortUvarint reads a number at a position, and leaves its sign in the lowest
// bit. For one that is long, or too near the end, it returns a position past
// the end, from which every later read fails too.
func shortUvarint(data []byte, at int) (value, next int) {
	if at+2 < len(data) {
		if value = int(data[at]); value < 0x80 {
			return value, at + 1
		}
		if value += int(data[at+1])<<7 - 0x80; value < 1<<14 {
			return value, at + 2
		}
		if value += int(data[at+2])<<14 - 1<<14; value < 1<<21 {
			return value, at + 3
		}
	}
	return 0, math.MaxInt / 2
}
