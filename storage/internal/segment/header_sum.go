package segment

import (
	"hash/crc32"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// uncoveredBytes is the start of a batch that its CRC leaves out: the base offset,
// the length and the leader epoch.
const uncoveredBytes = 16

// HeaderSum is a CRC of those bytes of all the batches in a segment. It is 0 if it is
// not known, as for a segment in a checkpoint of the first release.
type HeaderSum uint32

// With returns the sum once a batch at a position has been added.
func (sum HeaderSum) With(batch protocol.Batch, position int64) HeaderSum {
	if sum == 0 && position > 0 {
		return 0
	}
	return HeaderSum(crc32.Update(uint32(sum), format.Castagnoli, batch[:uncoveredBytes]))
}

// Admits reports whether the sum of what was read is this one, as far as both are known.
func (sum HeaderSum) Admits(read HeaderSum) bool { return sum == 0 || read == 0 || sum == read }

// HeadersChanged returns the damage of a file that does not have its sum.
func HeadersChanged(path string) error {
	return &diskio.DamageError{Path: path, Reason: "the offset or leader epoch of a batch from here on is not what was written"}
}

// AtWholeBatch reports whether the scanner has stopped at a batch that passes its CRC, and so for its offsets.
func (s *Scanner) AtWholeBatch() bool {
	header, err := s.peek(protocol.BatchHeaderSize)
	if err != nil || protocol.Batch(header).Size() < protocol.BatchHeaderSize {
		return false
	}
	data, err := s.peek(protocol.Batch(header).Size())
	return err == nil && protocol.Batch(data).CheckCRC() == nil
}
