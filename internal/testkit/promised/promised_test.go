package promised

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAdditionPassesAndARemovalIsNamed(t *testing.T) {
	list := Offer{"klamm": {"--a", "--b="}, "klamm version": nil}.text()
	require.Equal(t, "klamm: --a --b=\nklamm version\n", list)
	require.Empty(t, Offer{"klamm": {"--new", "--b=", "--a"}, "klamm version": {"--json"}, "klamm new": nil}.lacks(list))
	require.Equal(t, []string{"klamm: --b=", "klamm version"}, Offer{"klamm": {"--a", "--b"}}.lacks(list))
}
