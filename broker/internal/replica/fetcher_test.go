package replica

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDefaultFetchersFollowTheCoresAndStayFewInAll(t *testing.T) {
	for _, c := range []struct{ cores, brokers, lanes int }{
		{1, 0, 1}, {2, 2, 1}, {4, 3, 1}, {8, 3, 2}, {16, 3, 4}, {128, 2, 4}, {128, 5, 2}, {128, 6, 1}, {128, 100, 1},
	} {
		assert.Equal(t, c.lanes, defaultLanes(c.cores, c.brokers), "%d cores, %d brokers", c.cores, c.brokers)
	}
}
