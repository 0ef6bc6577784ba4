package vfs

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestSpaceIsCountedInFragments(t *testing.T) {
	for name, volume := range map[string]unix.Statfs_t{
		"Docker Desktop's bind mount": {Bsize: 1 << 20, Frsize: 4096, Blocks: 1000, Bavail: 10},
		"no fragment size":            {Bsize: 4096, Blocks: 1000, Bavail: 10},
	} {
		total, usable := spaceOf(&volume)
		require.Equal(t, []int64{4_096_000, 40_960}, []int64{total, usable}, name)
	}
}
