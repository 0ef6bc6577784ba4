package logmove_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/broker/internal/logmove"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

func TestMovesRunInTurnAndALogEndsWhereItWasLastSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue logmove.Queue
		var ran []string
		outcomes, full := make(chan error), errors.New("full")
		add := func(topic, dir string) *logmove.Move {
			return queue.Add(storage.ID{TopicPartition: protocol.TopicPartition{Topic: topic}}, dir, func(log storage.ID, dir string) error {
				ran = append(ran, log.Topic+dir)
				return <-outcomes
			})
		}
		first, second := add("a", "/1"), add("b", "/1")
		assert.Same(t, first, add("a", "/1"), "a retry")
		assert.Same(t, second, add("b", "/2"))
		back := add("a", "/0")
		synctest.Wait()
		assert.Equal(t, []string{"a/1"}, ran)
		assert.Equal(t, map[storage.ID]string{
			{TopicPartition: protocol.TopicPartition{Topic: "a"}}: "/0", {TopicPartition: protocol.TopicPartition{Topic: "b"}}: "/2",
		}, queue.Destinations())

		for _, outcome := range []error{nil, full, nil} {
			outcomes <- outcome
		}
		<-back.Done
		assert.Equal(t, []string{"a/1", "b/2", "a/0"}, ran)
		assert.Equal(t, []error{nil, full, nil}, []error{first.Err, second.Err, back.Err})
		assert.Empty(t, queue.Destinations())
	})
}
