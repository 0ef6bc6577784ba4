package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// BenchmarkTenThousandPartitions times decisions in a cluster of three brokers.
func BenchmarkTenThousandPartitions(b *testing.B) {
	c := newCluster(b, 3)
	require.NoError(b, c.create(newTopic("t", 10_000, 3)))
	for name, request := range map[string]kmsg.Request{
		"shrink one ISR":   c.proposal("t", 0, 1),
		"create one topic": &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{newTopic("new", 6, 3)}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if records, _, err := c.Decide(request); len(records) == 0 {
					b.Fatal("nothing was decided", err)
				}
			}
		})
	}
	b.Run("fence a broker", func(b *testing.B) {
		for b.Loop() {
			c.Fence(1)
		}
	})
}
