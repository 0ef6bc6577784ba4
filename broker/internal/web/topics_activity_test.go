package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/observe"
)

func TestARateSumsItsPartitionsAndIgnoresARewind(t *testing.T) {
	steady := observe.Series{{Age: 20 * time.Second}, {Value: 2000}}
	stopped := observe.Series{{Age: 20 * time.Second}, {Age: 10 * time.Second, Value: 500}, {Value: 500}}
	rewound := observe.Series{{Age: 20 * time.Second, Value: 9000}, {}}
	all := []observe.Series{steady, stopped, rewound}
	require.Equal(t, 150.0, rateAt(all, 10*time.Second, 5*time.Second))
	require.Equal(t, 100.0, rateAt(all, 0, 5*time.Second))
}
