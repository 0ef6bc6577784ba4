package admin

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

func TestGroupOfAnUnknownTypeIsNotAskedAboutAsAClassicOne(t *testing.T) {
	t.Parallel()
	_, err := DescribeGroup(t.Context(), nil, kadm.ListedGroup{Group: "g", GroupType: "Future"})
	require.ErrorContains(t, err, `group of type "future"`)
}
