package format

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzNames(f *testing.F) {
	f.Add("00000000000000000042.log")
	f.Add("99999999999999999999.index")
	f.Add("orders-eu-07")
	f.Add("orders-7")
	f.Fuzz(func(t *testing.T, name string) {
		if offset, suffix, ok := ParseOffsetFile(name); ok {
			require.Equal(t, name, OffsetFile(offset, suffix))
		}
		if partition, ok := ParsePartitionDir(name); ok {
			require.Equal(t, name, partition.String())
			require.NotContains(t, name, "/")
		}
	})
}
