package node

import (
	"context"
	"errors"
	"time"

	"github.com/klamm/klamm/internal/setting"
)

// handOverTimeout bounds a controlled shutdown whose controller is there but stuck.
const handOverTimeout = 30 * time.Second

// handOver gives the node's work to others. If there is nobody to take it, the
// node stops all the same.
func (n *node) handOver() {
	if n.cluster == nil || !setting.ControlledShutdownEnable.Get(n.static) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	err := n.cluster.Lifecycle.Drain(ctx)
	n.server.CloseClients()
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
	err := n.stopParts()
	if n.replicas != nil {
		err = errors.Join(err, n.dirs.ListPartitions())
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
		err = n.dirs.MarkClean(epoch)
	}
	return errors.Join(err, n.dirs.Close())
}

func (n *node) kill() error { return errors.Join(n.stopParts(), n.dirs.Close()) }

// stopParts silences the node first and attends to its logs after, so that
// others can replace it meanwhile.
func (n *node) stopParts() error {
	var errs []error
	n.disconnect()
	n.server.CloseClients()
	if n.cluster != nil {
		errs = append(errs, n.cluster.Close())
	}
	if n.stopInMemory != nil {
		n.stopInMemory()
	}
	n.server.Close()
	n.tasks.Wait()
	if n.host != nil {
		n.observer.Close()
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
