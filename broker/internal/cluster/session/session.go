// Package session keeps a node attached to whichever controller is active, even
// if that is the node itself. Over that one connection it sends heartbeats, gets a
// controller its vote, fetches the metadata of a node that is only a broker, and
// carries the calls of the node's other parts.
//
// Every method may be called from any goroutine.
package session

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/membership"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Session].
type Options struct {
	// Settings are the node's static settings.
	Settings *config.Settings
	// Incarnation is new with each start; DirectoryID with each new disk.
	Incarnation, DirectoryID protocol.UUID
	Membership               *membership.Membership
	Loader                   *loader.Loader
	Publisher                *publisher.Publisher
	// Tasks is stopped if the cluster turns the node away.
	Tasks  *tasks.Group
	Logger zerolog.Logger
}

// Session is a node's side of its session with the active controller.
type Session struct {
	options Options
	// quorum is nil on a node that is only a broker.
	quorum *quorum.Quorum
	// controllers holds the address of each that the node has heard of. It belongs to
	// the search for the active one, and during a session to the heartbeats.
	controllers map[int32]string
	// members holds those that are in the quorum now.
	members atomic.Pointer[map[int32]string]
	// client is nil while there is no active controller to talk to.
	client *watch.Value[*link.Client]
	// obstacles says, meanwhile, what each controller last answered.
	obstacles atomic.Pointer[error]
	// admitted is the index that the node had to reach when it first attached, or 0 before.
	admitted  *watch.Value[uint64]
	confirmed atomic.Bool
}

// New returns a session that does nothing until Start.
func New(options Options) *Session {
	return &Session{options: options, quorum: options.Membership.Quorum(), client: watch.New[*link.Client](nil), admitted: watch.New[uint64](0)}
}

// Start returns once the node has attached and, if it is a controller, is a member
// of Raft. The index is that of the active controller's metadata at the time.
func (s *Session) Start(ctx context.Context) (index uint64, err error) {
	s.options.Tasks.Go(s.stayAttached)
	if index, err = s.admitted.Await(ctx, func(index uint64) bool { return index > 0 }); err != nil {
		return 0, s.explainWait(err)
	}
	return index, nil
}

// Confirm says that the node has joined, and so has proved where it belongs. From
// then on a controller that refuses it is waited out, and no longer stops it.
func (s *Session) Confirm() { s.confirmed.Store(true) }

// Watch returns the connection to the active controller, or nil, and a channel
// that is closed once that has changed.
func (s *Session) Watch() (*link.Client, <-chan struct{}) { return s.client.Watch() }

// HeartbeatInterval returns the time between two heartbeats.
func (s *Session) HeartbeatInterval() time.Duration {
	return max(setting.BrokerHeartbeatIntervalMs.Get(s.options.Settings), time.Millisecond)
}

func (s *Session) stayAttached(ctx context.Context) {
	s.controllers = s.options.Membership.Voters()
	for ctx.Err() == nil {
		current, err := s.findActive(ctx)
		if err != nil {
			s.options.Tasks.Stop(err)
			return
		}
		if s.admitted.Load() == 0 {
			err = s.options.Membership.Adopt(current.Identity)
		}
		if err != nil {
			s.options.Tasks.Stop(err)
		} else {
			err = s.keep(current)
		}
		current.client.Close()
		s.options.Logger.Debug().Err(err).Int32("controller", current.NodeID).Msg("the session with the active controller has ended")
	}
}
