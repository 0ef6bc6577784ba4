package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/cluster/link"
)

// takeSeat decides whether this controller founds the cluster's Raft log.
//
// Two logs that were founded apart would merge silently and wrongly. So only the
// voter with the lowest id founds one, and only once every other has said that
// it is empty. Everyone else is added to a log that exists.
func (n *Node) takeSeat(ctx context.Context) error {
	if !n.quorum.Empty() {
		return n.checkSeat(ctx)
	}
	if n.voterIDs()[0] != n.self.ID {
		return nil
	}
	return n.persist(ctx, func() (waiting, err error) {
		others := n.survey(ctx)
		if err := n.verdict(others.failures); err != nil {
			return nil, err
		}
		for id, welcome := range others.welcomes {
			if !welcome.Empty {
				return nil, nil
			} else if len(welcome.Voters) == 0 {
				others.failures[id] = errors.New("it is still looking for the others")
			}
		}
		if len(others.failures) > 0 {
			return fmt.Errorf("a new cluster forms only once every voter is up: %w", joinByID(others.failures)), nil
		}
		return nil, n.found(others.welcomes)
	})
}

func (n *Node) found(others map[int32]link.Welcome) error {
	// A new cluster would take them for leftovers.
	if n.options.Dirs.HoldsPartitions() {
		return fmt.Errorf("the data directory holds partitions, but no controller has their metadata (%s is empty); restore it, or start with an empty data directory", n.options.Dirs.RaftDir)
	}
	identity := n.identity.Load()
	for id, other := range others {
		// With different lists, two nodes could each be the lowest of their own.
		if !slices.Equal(other.Voters, n.voterIDs()) {
			return fmt.Errorf("controller.quorum.voters lists nodes %v here, but %v on node %d; a new cluster needs the same list everywhere", n.voterIDs(), other.Voters, id)
		}
		if identity.ClusterID == "" {
			identity.ClusterID = other.From.ClusterID
		}
	}
	if err := n.quorum.Found(n.voters.Load()[n.self.ID]); err != nil {
		return fmt.Errorf("starting the metadata log: %w", err)
	}
	identity.LogID = n.quorum.LogID()
	n.identity.Store(identity)
	return nil
}

// checkSeat makes sure that the node's log fits the voters that its settings list.
func (n *Node) checkSeat(ctx context.Context) error {
	var voters []int32
	for _, voter := range n.quorum.Voters() {
		voters = append(voters, voter.NodeID())
	}
	switch {
	case len(n.voters.Load()) == 1 && len(voters) > 1 && n.self.ControllerListener == "":
		return fmt.Errorf("the data directory belongs to a cluster whose controllers are nodes %v, so it cannot run alone; set controller.quorum.voters and a controller listener", voters)
	case len(voters) == 1 && len(n.voters.Load()) > 1:
		// A sole voter elects itself, and would never notice that the others have a cluster of their own.
		return n.verdict(n.survey(ctx).failures)
	}
	return nil
}
