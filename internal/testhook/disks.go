package testhook

import (
	"context"

	"github.com/klamm/klamm/internal/vfs"
)

// Disks returns the file system that holds a node's partitions. It is asked at
// each start of the node. The metadata log is always on the real one.
type Disks func(id int32) vfs.FS

type disksKey struct{}

// WithDisks returns a context under which broker.Start puts partitions on disks.
func WithDisks(ctx context.Context, disks Disks) context.Context {
	return context.WithValue(ctx, disksKey{}, disks)
}

// DisksIn returns what [WithDisks] was given, or else the real file system for every node.
func DisksIn(ctx context.Context) Disks {
	if disks, ok := ctx.Value(disksKey{}).(Disks); ok {
		return disks
	}
	return func(int32) vfs.FS { return vfs.OS }
}
