package api

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server/entrycount"
)

// FuzzDecode demands that a request reads the same after another has been recycled.
func FuzzDecode(f *testing.F) {
	earlier := &kmsg.ProduceRequest{Version: 9, TransactionID: new("earlier"), Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "earlier", Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 1, Records: []byte("records")}}},
	}}
	earlierBody := earlier.AppendTo([]byte{0})
	rows := slices.DeleteFunc(slices.Clone(table[:]), func(r *row) bool { return r == nil })
	for i, r := range rows {
		request := newRequest(r)
		request.SetVersion(r.maxVersion)
		var tags []byte
		if request.IsFlexible() {
			tags = []byte{1, 7, 1, 'x'}
		}
		f.Add(uint8(i), uint8(r.maxVersion-r.minVersion), request.AppendTo(tags))
	}
	f.Add(uint8(0), uint8(9-rows[0].minVersion), earlierBody)
	f.Add(uint8(0), uint8(9-rows[0].minVersion), []byte{0xff, 0xff, 0xff, 0xff, 0x0f})

	f.Fuzz(func(t *testing.T, rowChoice, versionChoice uint8, body []byte) {
		r := rows[int(rowChoice)%len(rows)]
		version := r.minVersion + int16(versionChoice)%(r.maxVersion-r.minVersion+1)
		first, err := decode(r, version, body, admitAll)
		if err != nil {
			return
		}
		other, err := decode(table[kmsg.Produce], earlier.Version, earlierBody, admitAll)
		require.NoError(t, err)
		recycle(other)
		second, err := decode(r, version, body, admitAll)
		require.NoError(t, err)
		require.Equal(t, first.AppendTo(nil), second.AppendTo(nil))
	})
}

func admitAll(entrycount.Counts) error { return nil }
