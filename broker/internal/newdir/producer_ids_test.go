package newdir

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNextProducerIDHasRoomAboveIt(t *testing.T) {
	t.Parallel()
	for want, taken := range map[int64][]int64{
		0:         {-1},
		8:         {7, math.MaxInt64, 1 << 62, 3},
		1<<62 + 6: {1<<62 + 5, math.MaxInt64, 1<<62 - 1, 1 << 62},
	} {
		var ids ProducerIDs
		for _, id := range taken {
			ids.Note(id)
		}
		assert.Equal(t, want, ids.Next(), taken)
	}
}
