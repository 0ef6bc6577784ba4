package diskio

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoansStayWithinHalfOfTheLimit(t *testing.T) {
	for _, limit := range []int{2, 256, 2048} {
		cache := &Cache{Limit: limit}
		first, ok := (&Handle{Cache: cache}).Lend()
		require.True(t, ok)
		require.Equal(t, limit < 512, cache.lent.Load() == 1, "a stripe with room spares the common count")

		loans := []Loan{first}
		handles := make([]Handle, 4*limit)
		for i := range handles {
			h := &handles[i]
			h.Cache = cache
			expected := h.MayLend()
			loan, ok := h.Lend()
			require.Equal(t, expected, ok)
			if ok {
				loans = append(loans, loan)
			}
		}
		require.Len(t, loans, limit/2)
		for _, loan := range loans {
			loan.End()
		}
		require.Zero(t, cache.lent.Load()+cache.lentByStripe.Sum())
	}
}
