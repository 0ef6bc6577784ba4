package vfs

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// blockBytes is the unit in which a volume counts its blocks. On Linux, f_bsize is
// only the best size for a transfer, which on Docker Desktop's bind mounts is 256 blocks.
func blockBytes(volume *unix.Statfs_t) uint64 { return uint64(cmp.Or(volume.Frsize, volume.Bsize)) }
