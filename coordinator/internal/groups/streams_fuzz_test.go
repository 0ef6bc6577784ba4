package groups_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/shardtest"
	"github.com/klamm/klamm/coordinator/offsetlog"
	"github.com/klamm/klamm/protocol"
)

// Whatever one record of a streams group holds, the group either serves or says why it cannot.
func FuzzStreamsRecord(f *testing.F) {
	setUp := func(f *fixture) {
		f.broker.SetTopic("log", 4)
		f.broker.Set("streams.initial.rebalance.delay.ms", "0")
		f.broker.Set("streams.num.standby.replicas", "1")
	}
	seed := newFixture(f)
	setUp(seed)
	seed.thread("a", "p").beat()
	records := seed.log.Records()
	for i, r := range records {
		f.Add(uint8(i), r.Value)
		f.Add(uint8(i), []byte{})
	}

	f.Fuzz(func(t *testing.T, index uint8, value []byte) {
		key := records[int(index)%len(records)].Key
		if value = slices.Clone(value); len(value) == 0 {
			value = nil // a tombstone
		}
		offsetlog.Decode(key, value)
		run(t, func(f *fixture) {
			setUp(f)
			log := shardtest.NewLog()
			for _, r := range records {
				log.Write(r.Key, r.Value)
			}
			log.Write(key, value)
			f.lead(log)
			_, described := f.DescribeStreamsGroup(f.Context(), group, true)
			_, rejoined := f.thread("a", "p").send()
			_, joined := f.thread("b", "q").send()
			for _, err := range []error{described, rejoined, joined} {
				require.NotEqual(f, kerr.UnknownServerError.Code, protocol.ErrorCode(err), "%v", err)
			}
		})
	})
}
