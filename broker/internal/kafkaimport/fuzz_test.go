package kafkaimport

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/internal/testkit/kraftlog"
	"github.com/klamm/klamm/protocol"
)

// parseAll gives the same bytes to each parser: as a metadata record after the given
// ones, as a metadata segment, and as a checkpoint of offsets.
func parseAll(earlier [][]byte, data []byte) (position int64, recordErr error) {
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

func FuzzKafkasFiles(f *testing.F) {
	ordersID := protocol.UUID{1: 1}
	earlier := kraftlog.Topic("orders", ordersID, 0)
	for _, value := range slices.Concat(earlier, kraftlog.Access(), [][]byte{kraftlog.NewLeader(ordersID), kraftlog.Record(9, ordersID)}) {
		f.Add(value)
		f.Add(value[:len(value)/2])
		f.Add(kraftlog.Place(0, kraftlog.Batch(nil, kraftlog.Record(23), value, kraftlog.Record(24))))
	}
	f.Add([]byte("0\n1\norders 0 3\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		position, err := parseAll(earlier, data)
		assert.LessOrEqual(t, position, int64(len(data)))
		if len(data) < 3 {
			assert.Error(t, err)
		}
	})
}
