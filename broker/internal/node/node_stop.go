package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/setting"
)

// handOverTimeout bounds a controlled shutdown whose controller is there but stuck.
const handOverTimeout = 30 * time.Second

// handOver gives the node's work to others. If there is nobody to take it, the
// node stops all the same.
func (n *node) handOver() {
	if n.cluster == nil {
		return
	}
	n.recordStop()
	defer n.events.HandOver()
	if !setting.ControlledShutdownEnable.Get(n.static) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	ctx, release := n.cluster.UntilStalled(ctx)
	defer release()
	err := n.cluster.Lifecycle.Drain(ctx)
	_ = n.unlessHung(func() error { n.server.CloseClients(); return nil }) // the rest of the stop reports a hang
	if err == nil {
		err = n.cluster.Leave(ctx)
	}
	if err != nil && n.cluster.Err() == nil {
		n.logger.Warn().Err(err).Msg("stopping without a hand-over")
	}
}

func (n *node) disconnect() {
	n.stop()
	if n.cluster != nil {
		n.cluster.Disconnect()
	}
}

// close stops the node, and marks the shutdown as clean if its logs were all synced.
func (n *node) close() error {
	n.recordStop()
	return n.end(func(err error) error {
		defer n.events.Close()
		return n.markStop(err)
	})
}

func (n *node) kill() error { return n.end(func(err error) error { return err }) }

// end stops the parts, has conclude judge the outcome, and unlocks the directories.
// If a disk hangs it returns once the ports are closed, and the rest follows when the disk answers.
func (n *node) end(conclude func(error) error) error {
	n.disconnect()
	return n.unlessHung(func() error {
		err := conclude(n.stopParts())
		n.disks.Close()
		return errors.Join(err, n.dirs.Close())
	})
}

// markStop records what the next start must know of a stop that has had an outcome so far.
func (n *node) markStop(err error) error {
	if n.replicas != nil {
		err = errors.Join(err, n.disks.WithReserve(n.dirs.ListPartitions))
	}
	// Before its registration a broker has touched no log, so its last run's word still holds.
	epoch := n.dirs.CleanEpoch
	if n.cluster != nil && n.cluster.Lifecycle.BrokerEpoch() >= 0 {
		epoch = n.cluster.Lifecycle.BrokerEpoch()
		if n.replicas == nil {
			epoch = -1
		}
	}
	if err == nil && epoch >= 0 {
		err = n.disks.WithReserve(func() error { return n.dirs.MarkClean(epoch) })
	}
	return err
}

// stopParts silences the node first and attends to its logs after, so that
// others can replace it meanwhile.
func (n *node) stopParts() error {
	// These run side by side, since either may wait for a hung write, and neither may keep the other's ports open.
	var silencing sync.WaitGroup
	silencing.Go(n.server.Close)
	if n.stopInMemory != nil {
		silencing.Go(n.stopInMemory)
	}
	var errs []error
	if n.cluster != nil {
		errs = append(errs, n.cluster.Close())
	}
	silencing.Wait()
	n.events.Interrupt()
	n.tasks.Wait()
	if n.host != nil {
		n.observer.Close()
		n.mirrors.Close()
		n.registry.Close()
		n.shares.Close()
		n.host.Close()
	}
	if n.replicas != nil {
		errs = append(errs, n.replicas.Close())
	}
	if n.peers != nil {
		n.peers.Close()
	}
	return errors.Join(errs...)
}
