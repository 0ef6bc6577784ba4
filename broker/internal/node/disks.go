package node

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/web"
	"github.com/klamm/klamm/internal/setting"
)

// The reserve of a directory is the sum of these parts.
const (
	// baseReserveBytes lets the coordinators begin the partitions that they have never written.
	baseReserveBytes = 4 << 20
	// reserveBytesPerPartition covers a snapshot of the metadata and several restarts, each of
	// which changes every partition twice.
	reserveBytesPerPartition = 2 << 10
	// The coordinators' logs count with their size, up to this. Compacting them takes as much again.
	maxCoordinatorReserveBytes = 256 << 20
)

// hungStopPatience is how long each step of a stop may take while a disk hangs.
const hungStopPatience = 500 * time.Millisecond

func (n *node) monitorDisks() (err error) {
	options := diskhealth.Options{
		LogDisk: n.machine.PartitionDisk, MetadataDisk: n.machine.Disk, Timeout: setting.KlammDiskTimeoutMs.Get(n.static), Logger: n.logger,
	}
	if n.self.Broker {
		options.LogDirs = n.self.LogDirs
	}
	if n.self.Controller {
		options.MetadataDir = filepath.Dir(n.dirs.RaftDir)
	}
	n.disks, err = diskhealth.New(options)
	return err
}

// reserveBytes returns how much space each directory is to hold back.
func (n *node) reserveBytes() int64 {
	if n.noSync {
		return 0 // the data ends with the process
	}
	bytes := int64(baseReserveBytes)
	for topic := range n.cluster.Publisher.Committed().Topics() {
		bytes += int64(len(topic.Partitions)) * reserveBytesPerPartition
	}
	if n.self.Broker {
		bytes += min(n.replicas.CoordinatorBytes(), maxCoordinatorReserveBytes)
	}
	return bytes
}

// closeHTTP closes a port once its nodes have stopped. If one has left a hung disk
// behind, it does not wait for the requests that may be stuck on that.
func closeHTTP(port *web.Server, stopped []*node) {
	if at := slices.IndexFunc(stopped, func(n *node) bool { return n.disks.Trouble().Hangs() }); at >= 0 {
		_ = stopped[at].unlessHung(func() error { port.Close(); return nil }) // the node's stop has reported the hang
	} else {
		port.Close()
	}
}

// unlessHung runs one step of a stop. If a disk hangs, it returns an error and leaves the step running.
func (n *node) unlessHung(step func() error) error {
	var err error
	done := make(chan struct{})
	watched := n.disks.WatchDisk()
	go func() {
		defer close(done)
		defer watched()
		err = step()
	}()
	for n.disks.AwaitHang(done) {
		select {
		case <-done:
			return err
		case <-time.After(hungStopPatience):
		}
		for _, dir := range n.disks.Trouble() {
			if dir.Hung() {
				return fmt.Errorf("the disk of %s hangs, so node %d stops without closing its logs, and recovers them at its next start", dir.Path, n.self.ID)
			}
		}
	}
	return err
}
