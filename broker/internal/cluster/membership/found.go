package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/cluster/link"
)

// foundIfFirst decides whether this controller founds the cluster's Raft log.
//
// Two logs that were founded apart would merge silently and wrongly. So only the
// voter with the lowest id founds one, and only once every other has said that
// it is empty. Everyone else is added to a log that exists.
func (m *Membership) foundIfFirst(ctx context.Context) error {
	if m.voterIDs()[0] != m.self.ID {
		return nil
	}
	return m.retry(ctx, func() (waiting, err error) {
		others := m.poll(ctx)
		if err := m.DecisiveRefusal(others.failures); err != nil {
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
			return fmt.Errorf("a new cluster forms only once every voter is up: %w", JoinByID(others.failures)), nil
		}
		return nil, m.found(others.welcomes)
	})
}

func (m *Membership) found(others map[int32]link.Welcome) error {
	// A new cluster would take them for leftovers.
	if m.options.Dirs.HoldsPartitions() {
		return fmt.Errorf("the data directory holds partitions, but no controller has their metadata (%s is empty); restore it, or start with an empty data directory", m.options.Dirs.RaftDir)
	}
	identity := m.identity.Load()
	for id, other := range others {
		// With different lists, two nodes could each be the lowest of their own.
		if !slices.Equal(other.Voters, m.voterIDs()) {
			return fmt.Errorf("controller.quorum.voters lists nodes %v here, but %v on node %d; a new cluster needs the same list everywhere", m.voterIDs(), other.Voters, id)
		}
		if identity.ClusterID == "" {
			identity.ClusterID = other.From.ClusterID
		}
	}
	if err := m.quorum.Found(m.voters.Load()[m.self.ID]); err != nil {
		return fmt.Errorf("starting the metadata log: %w", err)
	}
	identity.LogID = m.quorum.LogID()
	m.identity.Store(identity)
	return nil
}

// checkVoters makes sure that the node's log fits the voters that its settings list.
func (m *Membership) checkVoters(ctx context.Context) error {
	var voters []int32
	for _, voter := range m.quorum.Voters() {
		voters = append(voters, voter.NodeID())
	}
	switch {
	case len(m.voters.Load()) == 1 && !slices.Equal(voters, []int32{m.self.ID}) && len(voters) > 0 && m.self.ControllerListener == "":
		return fmt.Errorf("the data directory belongs to a cluster whose controllers are nodes %v, so it cannot run alone; set controller.quorum.voters and a controller listener", voters)
	case len(voters) == 1 && len(m.voters.Load()) > 1:
		// A sole voter elects itself, and would never notice that the others have a cluster of their own.
		return m.DecisiveRefusal(m.poll(ctx).failures)
	}
	return nil
}
