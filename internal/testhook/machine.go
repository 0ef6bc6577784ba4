package testhook

import (
	"cmp"
	"context"
	"net"

	"github.com/klamm/klamm/internal/vfs"
)

// Machine is the disk and the network of a node. A field that is nil means the real one.
type Machine struct {
	// Disk holds the data directories, with the metadata log.
	Disk vfs.FS
	// PartitionDisk, if set, holds the partitions in place of Disk.
	PartitionDisk vfs.FS
	// Listen binds the node's listeners, and the HTTP ports if it is the first node of its process.
	Listen func(address string) (net.Listener, error)
	// Dial opens every connection to another node, of this cluster or another.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Machines returns a node's machine. It is asked anew at each start of the node.
type Machines func(id int32) Machine

type machinesKey struct{}

// WithMachines returns a context under which broker.Start runs its nodes on machines.
func WithMachines(ctx context.Context, machines Machines) context.Context {
	return context.WithValue(ctx, machinesKey{}, machines)
}

// WithDisks is [WithMachines] for a test that replaces only the partitions' disks.
func WithDisks(ctx context.Context, disks func(id int32) vfs.FS) context.Context {
	return WithMachines(ctx, func(id int32) Machine { return Machine{PartitionDisk: disks(id)} })
}

// MachinesIn returns what [WithMachines] was given, with the real disk and dialer where
// there is no other. Listen stays nil, since a real listener may need two sockets.
func MachinesIn(ctx context.Context) Machines {
	machines, _ := ctx.Value(machinesKey{}).(Machines)
	return func(id int32) (m Machine) {
		if machines != nil {
			m = machines(id)
		}
		m.Disk = cmp.Or(m.Disk, vfs.OS)
		m.PartitionDisk = cmp.Or(m.PartitionDisk, m.Disk)
		if m.Dial == nil {
			m.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", address)
			}
		}
		return m
	}
}
