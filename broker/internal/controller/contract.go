// Package controller makes the decisions about the cluster. It is pure: an
// image and an event go in, records and an answer come out. Package cluster
// calls it on the active controller, one decision at a time, and commits the
// records through Raft before it answers.
package controller

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Controller decides against one image.
type Controller struct {
	Image *metadata.Image
	// Settings are the active controller's static settings.
	Settings *config.Settings
	// NewID is the only source of randomness.
	NewID func() protocol.UUID
	// Warn is told of a decision that an operator should know of, such as an unclean election.
	Warn func(message string)
}

// Decide answers an admin request, AlterPartition or AllocateProducerIDs.
func (c Controller) Decide(kmsg.Request) ([]metadata.Record, kmsg.Response, error) {
	panic("unbuilt")
}

// Bootstrap returns the first records of a cluster: its id and its features.
func (c Controller) Bootstrap(clusterID string) []metadata.Record { panic("unbuilt") }

// Register admits a new incarnation of a broker, fenced, at a new epoch, and
// ends the old one. The caller has ruled out a duplicate node id. cleanEpoch is
// the epoch in the broker's clean-shutdown file, or -1.
func (c Controller) Register(broker metadata.Broker, cleanEpoch int64) (records []metadata.Record, epoch int64, err error) {
	panic("unbuilt")
}

// Unfence lets a broker serve, and gives leaders to the partitions that waited for it.
func (c Controller) Unfence(brokerID int32) []metadata.Record { panic("unbuilt") }

// Fence takes a dead broker out of every ISR and replaces it as leader.
func (c Controller) Fence(brokerID int32) []metadata.Record { panic("unbuilt") }

// BeginShutdown moves leadership off a broker that is about to stop.
func (c Controller) BeginShutdown(brokerID int32) []metadata.Record { panic("unbuilt") }

// ReplicaFailed takes one replica whose log is offline out of service until
// its broker registers again.
func (c Controller) ReplicaFailed(brokerID int32, topicID protocol.UUID, partition int32) []metadata.Record {
	panic("unbuilt")
}

// RestorePreferredLeaders returns leadership to first replicas that are in sync.
func (c Controller) RestorePreferredLeaders() []metadata.Record { panic("unbuilt") }
