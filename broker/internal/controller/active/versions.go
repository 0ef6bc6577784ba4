package active

import (
	"context"
	"maps"
	"slices"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// registerVersions follows the opening of a session, from which on the node counts
// in every upgrade. As a decision, it is ordered against any that is under way.
func (s *session) registerVersions(ctx context.Context) error {
	_, err := s.decide(ctx, func(c controller.Controller) ([]metadata.Record, error) {
		return c.RegisterVersions(s.node.NodeID, s.node.Supports)
	})
	return err
}

// upgradeCluster raises the cluster's version whenever every node supports more.
func (t *term) upgradeCluster() {
	own := metadata.SupportedVersions()
	upgrade := func(c controller.Controller) (records []metadata.Record, older []int32) {
		return c.Upgrade(own, t.nodesBesideBrokers())
	}
	var waitedFor []int32
	for t.ctx.Err() == nil {
		image, imageChanged := t.Loader.Watch()
		_, departed := t.departures.Watch()
		version := image.ClusterVersion()
		records, older := upgrade(controller.Controller{Image: image})
		if len(records) > 0 {
			if _, err := t.change(t.ctx, func(c controller.Controller) []metadata.Record {
				records, _ := upgrade(c)
				return records
			}); err != nil {
				watch.Sleep(t.ctx, retryPause)
			}
			continue
		}
		if version < own.Newest && !slices.Equal(older, waitedFor) {
			waitedFor = older
			t.Logger.Info().Int16("version", int16(version)).Ints32("nodes", older).Msg("the cluster keeps its version until these nodes have been upgraded or removed")
		}
		select {
		case <-imageChanged:
		case <-departed:
		case <-t.ctx.Done():
		}
	}
}

// nodesBesideBrokers returns those that are sent metadata, or will be, whether or not
// they have registered as brokers: listed voters, members of Raft, and nodes with a session.
func (t *term) nodesBesideBrokers() []int32 {
	image := t.Loader.Image()
	nodes := slices.DeleteFunc(slices.Collect(maps.Keys(t.Settings.Node().Voters)), func(id int32) bool {
		return image.Voter(id).Status == metadata.VoterUnregistered
	})
	nodes = append(nodes, t.NodeID)
	for _, member := range t.Quorum.Members() {
		nodes = append(nodes, member.NodeID())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, node := range t.nodes {
		if node.Load().connected {
			nodes = append(nodes, id)
		}
	}
	return nodes
}
