package web

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func TestKeysShareABoundedNumberOfProducerIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loans producerLoans
		var created int64
		lent := map[protocol.Producer]bool{}
		lend := func(principal string) protocol.Producer {
			producer, err := loans.lend(principal, time.Hour, func() (protocol.Producer, error) {
				created++
				return protocol.Producer{ID: created}, nil
			})
			require.NoError(t, err)
			require.False(t, lent[producer], "two keys have %v", producer)
			lent[producer] = true
			return producer
		}
		quiet := lend("quiet")
		for range 5 * maxLoansPerPrincipal {
			require.NotEqual(t, quiet.ID, lend("busy").ID, "one principal displaced another's key")
		}
		require.EqualValues(t, 1+maxLoansPerPrincipal, created)

		time.Sleep(time.Hour + 1)
		require.Equal(t, protocol.Producer{ID: quiet.ID, Epoch: 1}, lend("another"))
		for i := range 2 * maxLoans {
			lend(fmt.Sprint(i))
		}
		require.EqualValues(t, maxLoans, created)
	})
}
