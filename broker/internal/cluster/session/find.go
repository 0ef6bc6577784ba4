package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/membership"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/metadata"
)

var errStandingBy = errors.New("it is up, but not elected")

// attachment is a connection on which the active controller has opened a session.
type attachment struct {
	client *link.Client
	active.Attached
}

// attempt is the latest news of one controller.
type attempt struct {
	nodeID int32
	// members are those that it knows.
	members map[int32]string
	attachment
	err error
}

// findActive asks every controller at once for a session. Each holds the question
// until it is elected, so the answer comes the moment that there is one. An
// error is final.
func (s *Session) findActive(ctx context.Context) (attachment, error) {
	var askers sync.WaitGroup
	defer askers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	attempts, asked := make(chan attempt), map[int32]string{}
	failures := map[int32]error{}
	reminder := time.NewTicker(membership.ReminderInterval)
	defer reminder.Stop()
	for {
		var leaderChanged <-chan struct{}
		if s.quorum != nil {
			_, leaderChanged = s.quorum.Leader()
			maps.Copy(s.controllers, s.options.Membership.Members())
		}
		for id, address := range s.controllers {
			if earlier, isAsked := asked[id]; !isAsked || earlier != address {
				asked[id] = address
				askers.Go(func() { s.keepAsking(ctx, id, address, attempts) })
			}
		}
		select {
		case result := <-attempts:
			for id, address := range result.members {
				s.controllers[id] = cmp.Or(s.controllers[id], address)
			}
			if result.err == nil {
				s.obstacles.Store(nil)
				return result.attachment, nil
			}
			if errors.Is(result.err, kerr.DuplicateBrokerRegistration) || errors.Is(result.err, kerr.OffsetOutOfRange) || errors.Is(result.err, kerr.UnsupportedVersion) {
				return attachment{}, result.err
			}
			failures[result.nodeID] = result.err
			s.obstacles.Store(new(membership.JoinByID(failures)))
			if err := s.options.Membership.DecisiveRefusal(failures); err != nil && !s.confirmed.Load() {
				return attachment{}, err
			}
		case <-leaderChanged:
		case <-reminder.C:
			s.options.Logger.Warn().Err(membership.JoinByID(failures)).Msg("there is no active controller; a majority of the voters must be up")
		case <-ctx.Done():
			return attachment{}, context.Cause(ctx)
		}
	}
}

// learn takes in the active controller's addresses, but for those that the node's own settings list.
func (s *Session) learn(addresses map[int32]string) {
	listed := s.options.Settings.Node().Voters
	for id, address := range addresses {
		if listed[id] == "" {
			s.controllers[id] = address
		}
	}
}

// keepAsking asks one controller until it grants a session, and reports each turn of events.
func (s *Session) keepAsking(ctx context.Context, nodeID int32, address string, attempts chan<- attempt) {
	var welcome link.Welcome
	report := func(result attachment, err error) bool {
		select {
		case attempts <- attempt{nodeID, welcome.Members, result, err}:
			return true
		case <-ctx.Done():
			return false
		}
	}
	campaigned := false
	for backoff := (watch.Backoff{}); ; {
		conn, greeting, err := s.options.Membership.Greet(ctx, address, link.Hello{ToNode: nodeID})
		if err == nil {
			welcome = greeting
			report(attachment{}, errStandingBy)
			result := attachment{client: link.NewClient(conn)}
			result.Attached, err = active.Attach.Call(ctx, result.client, s.introduction())
			if err == nil && report(result, nil) {
				return
			}
			result.client.Close()
			if errors.Is(err, kerr.InconsistentClusterID) {
				welcome.Leading, welcome.Refusal = true, err.Error()
				err = &membership.Refusal{Welcome: welcome}
			}
		}
		if ctx.Err() != nil || !report(attachment{}, err) {
			return
		}
		if link.Refused(err) && s.quorum != nil && !campaigned {
			// A leader that has handed over can be gone before this node hears from its successor.
			if leader := s.quorum.LastLeader(); leader.NodeID() == nodeID && !s.options.Membership.AnyVoterLeads(ctx) {
				campaigned = true
				s.quorum.Succeed(ctx, leader)
			}
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}

func (s *Session) introduction() active.Attachment {
	introduction := active.Attachment{
		Identity:          s.options.Membership.Identity(),
		Incarnation:       s.options.Incarnation,
		DirectoryID:       s.options.DirectoryID,
		HeartbeatInterval: s.HeartbeatInterval(),
		Supports:          metadata.SupportedVersions(),
		Position:          loader.PositionOf(s.options.Loader.Image()),
	}
	if s.quorum != nil {
		introduction.MemberID, introduction.Observer = s.quorum.Self().ID, s.options.Membership.Observer()
	}
	return introduction
}
