package kafkaimport

import "bytes"

// Parse gives the same bytes to each parser: as a metadata record after the given
// ones, as a metadata segment, and as a checkpoint of offsets.
func Parse(earlier [][]byte, data []byte) (position int64, recordErr error) {
	c := newCluster()
	for _, value := range earlier {
		if err := c.apply(value); err != nil {
			panic(err)
		}
	}
	recordErr = c.apply(data)
	position, _ = readBatches(bytes.NewReader(data), int64(len(data)), c.applyLogged)
	_, _ = parseOffsets(string(data))
	_, _ = c.checkAlone(1), c.unread()
	return position, recordErr
}
