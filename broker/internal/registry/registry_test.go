package registry

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestAdmitWaitsForRoomAndThenGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(t.Context(), Options{})
		var release func()
		for range maxAdmitted {
			var err error
			release, err = r.Admit(t.Context())
			require.NoError(t, err)
		}
		_, err := r.Admit(t.Context())
		require.ErrorContains(t, err, "busy")
		go release()
		_, err = r.Admit(t.Context())
		require.NoError(t, err)
	})
}
