package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/broker/internal/observe"
)

func TestWhatCountsAsALongPoll(t *testing.T) {
	inLongPoll := func(committed int64, reader observe.Reader) bool {
		return (&place{done: line(committed, committed), reader: &reader}).inLongPoll()
	}
	justEnded := observe.Reader{Offset: 754, Step: 550, Prior: observe.Poll{Step: 100, Busy: 11 * second}, Advanced: second}
	assert.True(t, inLongPoll(28, justEnded), "three answers are uncommitted until the next commit is due")
	justEnded.Advanced = 2 * commitInterval
	assert.False(t, inLongPoll(28, justEnded))

	afterOneRecord := observe.Reader{Offset: 1000, Step: 998, Prior: observe.Poll{Step: 1, Busy: 140 * time.Millisecond}, Advanced: observe.Window}
	assert.False(t, inLongPoll(1, afterOneRecord), "one slow record is no pace for a thousand")

	long, short := observe.Poll{Step: 30, Busy: 3 * second}, observe.Poll{Step: 2, Busy: 200 * time.Millisecond}
	byTurns := observe.Reader{Offset: 180, Step: 148, Prior: short, Earlier: long, Advanced: observe.Window}
	assert.True(t, inLongPoll(32, byTurns), "a short poll does not hide the pace of a long one")
	byTurns.Advanced = 30 * second
	assert.False(t, inLongPoll(32, byTurns))
}
