//go:build unix && !linux

package vfs

import "golang.org/x/sys/unix"

// blockBytes is the unit in which a volume counts its blocks.
func blockBytes(volume *unix.Statfs_t) uint64 { return uint64(volume.Bsize) }
