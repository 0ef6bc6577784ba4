// Package host gives package coordinator its view of the broker: partitions as
// logs, metadata, settings, and a way to reach other brokers.
package host

import (
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
)

// Options configure a [Host].
type Options struct {
	NodeID   int32
	Settings func() *config.Settings
	Cluster  *cluster.Node
	Replicas *replica.Set
	Peers    *peer.Dialer
	Logger   zerolog.Logger
}

// Host runs a broker's coordinator.
type Host struct{ *coordinator.Coordinator }

// New returns a host whose coordinator leads nothing yet.
func New(Options) (*Host, error) { panic("unbuilt") }

// Lead is replica.Options.OnLeadership.
func (h *Host) Lead(partition *replica.Partition, leaderEpoch int32, leading bool) { panic("unbuilt") }

// Apply takes in changed metadata, just before the replicas do. It does not block.
func (h *Host) Apply(metadata.Change) { panic("unbuilt") }

// Close drops every shard and joins its goroutines.
func (h *Host) Close() { panic("unbuilt") }
