package mirror

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/copier"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

var errStopping = protocol.Errorf(kerr.BrokerNotAvailable, "the broker is stopping")

// Options configure a [Service].
type Options struct {
	NodeID       int32
	Settings     func() *config.Settings
	Metadata     *publisher.Publisher
	Forwarder    *forwarding.Forwarder
	Replicas     *replica.Set
	Coordinator  *coordinator.Coordinator
	Peers        *peer.Dialer
	Budget       *budget.Budget
	Dial         clientconfig.Dial
	EnforcesACLs bool
	// IsHidden reports whether a reset has removed a topic, which may be nil, from the clients' sight.
	IsHidden func(*metadata.Topic) bool
	Logger   zerolog.Logger
}

// Service is one broker's part in the cluster's mirrors. Its methods may be called from
// any goroutine, and whoever calls them for a user has checked that user's rights.
type Service struct {
	options Options
	copier  *copier.Copier
	tasks   *tasks.Group

	mu sync.Mutex
	// applied is the image that sources and followers are in line with.
	applied    *metadata.Image
	sources    map[protocol.UUID]*remote
	followers  map[protocol.UUID]*follower
	promotions map[protocol.UUID]*promotion
}

// New returns a service, which runs nothing until the cluster has a mirror.
func New(options Options) *Service {
	s := &Service{
		options: options, tasks: tasks.NewGroup(), applied: metadata.Empty(),
		sources: map[protocol.UUID]*remote{}, followers: map[protocol.UUID]*follower{}, promotions: map[protocol.UUID]*promotion{},
	}
	s.copier = copier.New(copier.Options{
		NodeID: options.NodeID, Replicas: options.Replicas, Stop: s.stopTopic, Budget: options.Budget, Dial: options.Dial, Logger: options.Logger,
		AuditBytes: func() int64 { return setting.LogCleanerDedupeBufferSize.Get(options.Settings()) },
	})
	return s
}

// Apply is told of each change of metadata, in order, just after the replicas. It does not block.
func (s *Service) Apply(change metadata.Change) {
	s.copier.Apply(change)
	if !change.Mirrors && !change.Brokers {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied = change.New
	for id, source := range s.sources {
		if mirror := change.New.MirrorByID(id); mirror == nil || mirror.Finished || !maps.Equal(mirror.Client, source.mirror.Client) {
			source.release()
			delete(s.sources, id)
		}
	}
	follows := func(mirror *metadata.Mirror) bool {
		return mirror != nil && !mirror.Finished && change.New.MirrorFollower(mirror.ID) == s.options.NodeID
	}
	for id, f := range s.followers {
		if !follows(change.New.MirrorByID(id)) {
			f.stop()
			delete(s.followers, id)
		}
	}
	for mirror := range change.New.Mirrors() {
		if follows(mirror) && s.followers[mirror.ID] == nil {
			s.followers[mirror.ID] = s.startFollower(mirror.ID, change.New.Index())
		}
	}
}

// Close ends all work. It comes before the Close of the replicas and of the coordinator.
func (s *Service) Close() {
	s.tasks.Stop(errStopping)
	s.copier.Close()
	s.tasks.Wait()
}

func (s *Service) image() *metadata.Image { return s.options.Metadata.Image() }

// sourceOf returns the client that this broker keeps of a mirror's source.
func (s *Service) sourceOf(id protocol.UUID) (*remote, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if source := s.sources[id]; source != nil {
		return source, nil
	}
	mirror := s.applied.MirrorByID(id)
	if mirror == nil || mirror.Finished {
		return nil, errors.New("the mirror has been promoted or deleted")
	}
	source, err := s.connect(mirror)
	if err == nil {
		s.sources[id] = source
	}
	return source, err
}

// find returns the mirror that a user names, as the controllers have it.
func (s *Service) find(ctx context.Context, name string) (*metadata.Mirror, error) {
	s.catchUp(ctx)
	if mirror := s.image().Mirror(name); mirror != nil {
		return mirror, nil
	}
	return nil, protocol.Errorf(kerr.ResourceNotFound, "no mirror is named %.100q; klamm mirror lists them", name)
}

// catchUp waits for what the user may just have changed through another broker, unless there is no controller to ask.
func (s *Service) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	select {
	case <-s.options.Forwarder.CatchUp():
	case <-ctx.Done():
	}
}

func (s *Service) change(ctx context.Context, change controller.MirrorChange) error {
	_, err := s.options.Forwarder.ChangeMirror(ctx, change)
	return err
}

func (s *Service) stopTopic(ctx context.Context, topicID protocol.UUID, reason string) error {
	topic := s.options.Metadata.Committed().TopicByID(topicID)
	if topic == nil || !topic.ReadOnly() {
		return nil
	}
	return s.change(ctx, controller.MirrorChange{MirrorID: topic.Mirroring.MirrorID, Stop: map[protocol.UUID]string{topicID: reason}})
}
