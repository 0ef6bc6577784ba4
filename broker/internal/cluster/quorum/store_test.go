package quorum

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLateWriteDoesNotLowerTheTerm(t *testing.T) {
	s, err := openStore(t.Context(), Options{Dir: t.TempDir(), NoSync: true})
	require.NoError(t, err)
	defer s.Close()

	key := []byte("CurrentTerm")
	require.NoError(t, s.SetUint64(key, 5))
	require.NoError(t, s.SetUint64(key, 4))
	term, err := s.GetUint64(key)
	require.NoError(t, err)
	require.EqualValues(t, 5, term)
}
