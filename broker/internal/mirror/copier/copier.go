package copier

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Copier].
type Options struct {
	NodeID   int32
	Replicas *replica.Set
	// Stop has the controller put a topic that is Copying in the state Stopped. It is called again if it fails.
	Stop func(ctx context.Context, topicID protocol.UUID, reason string) error
	// Budget, if set, counts the batches that are on their way from the source to a log.
	Budget *budget.Budget
	// Dial is nil for the operating system's network.
	Dial   clientconfig.Dial
	Logger zerolog.Logger
}

// Copier copies for one broker. Its methods may be called from any goroutine.
type Copier struct{ options Options }

// New returns a copier, which runs nothing until it leads a mirrored partition.
func New(options Options) *Copier { return &Copier{options: options} }

// Apply is told of each change of metadata, in order, just after Replicas. It does not block.
func (c *Copier) Apply(metadata.Change) {}

// Progress describes the partitions of a mirror's read-only topics that this broker leads, in no order.
func (c *Copier) Progress(protocol.UUID) []Progress { return nil }

// Close ends all copying. It comes before the Close of Replicas.
func (c *Copier) Close() {}
