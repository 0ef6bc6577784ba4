package session

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

var errLeaderChanged = errors.New("another controller has been elected")

// keep does the work of one attachment until some part of it fails.
func (s *Session) keep(current attachment) error {
	ctx, end := context.WithCancelCause(s.options.Tasks.Context())
	var work sync.WaitGroup
	run := func(part func(context.Context, attachment) error) {
		work.Go(func() {
			if err := part(ctx, current); err != nil {
				end(err)
			}
		})
	}
	s.client.Store(current.client)
	run(s.sendHeartbeats)
	run(s.getAdmitted)
	if s.options.Settings.Node().Broker {
		run(s.reportServed)
	}
	run(s.follow)
	if s.quorum != nil {
		run(s.watchLeader)
	}

	select {
	case <-current.client.Done():
	case <-ctx.Done():
	}
	end(nil)
	s.client.Store(nil)
	current.client.Close()
	work.Wait()
	return context.Cause(ctx)
}

// sendHeartbeats gives up on a silent controller in time to reach its successor
// before that one's first timeout.
func (s *Session) sendHeartbeats(ctx context.Context, current attachment) error {
	patience := setting.BrokerSessionTimeoutMs.Get(s.options.Settings) / 3
	for watch.Sleep(ctx, s.HeartbeatInterval()) {
		beat, cancel := context.WithTimeout(ctx, patience)
		controllers, err := active.Heartbeat.Call(beat, current.client, s.options.Loader.Image().Index())
		cancel()
		if err != nil {
			return fmt.Errorf("sending a heartbeat: %w", err)
		}
		s.learn(controllers.Addresses)
		s.members.Store(&controllers.Addresses)
	}
	return nil
}

// Members returns the controllers' addresses as the last heartbeat gave them, or nil. The map must not be modified.
func (s *Session) Members() map[int32]string {
	if members := s.members.Load(); members != nil {
		return *members
	}
	return nil
}

// reportServed tells the controller of each image that the broker begins to serve from.
func (s *Session) reportServed(ctx context.Context, current attachment) error {
	for told := uint64(0); ; {
		image, err := s.options.Publisher.Await(ctx, func(image *metadata.Image) bool { return image.Index() > told })
		if err != nil {
			return err
		}
		// Heartbeats decide whether the session goes on. A controller that is merely busy is told again.
		if _, err := active.ReportServed.Call(ctx, current.client, image.Index()); err == nil {
			told = image.Index()
		} else if !watch.Sleep(ctx, s.HeartbeatInterval()) {
			return nil
		}
	}
}

// getAdmitted gets a controller its vote, which it must not have before it has
// caught up: a majority that counts it would stall until then. The active
// controller leaves an observer without one.
func (s *Session) getAdmitted(ctx context.Context, current attachment) error {
	if s.quorum != nil && (!current.Voter || s.options.Membership.HasMoved()) {
		member := s.quorum.Self()
		member.Address = s.options.Membership.Voters()[member.NodeID()]
		added, err := active.AddMember.Call(ctx, current.client, member)
		if err != nil {
			return err
		}
		if err := s.options.Loader.Reach(ctx, added.Index); err != nil {
			return err
		}
		member.Voter = true
		if _, err := active.AddMember.Call(ctx, current.client, member); err != nil {
			return err
		}
	}
	if s.admitted.Load() == 0 {
		s.admitted.Store(current.Index)
	}
	return nil
}

// follow pulls what has committed, on a node that is not in Raft, or whose disk keeps it out for now.
func (s *Session) follow(ctx context.Context, current attachment) error {
	for {
		if s.quorum != nil {
			if err := s.quorum.AwaitStall(ctx); err != nil {
				return err
			}
		}
		update, err := active.Follow.Call(ctx, current.client, s.options.Loader.Image().Index())
		if err != nil {
			return err
		}
		if err := s.options.Loader.Follow(update); err != nil {
			s.options.Tasks.Stop(err)
			return err
		}
	}
}

// watchLeader ends a session whose controller has been replaced without closing it.
func (s *Session) watchLeader(ctx context.Context, current attachment) error {
	// Raft may not have heard of the session's own controller yet, so only news counts.
	for _, changed := s.quorum.Leader(); ; {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
		leader, next := s.quorum.Leader()
		if leader.ID != "" && leader.NodeID() != current.NodeID {
			return errLeaderChanged
		}
		changed = next
	}
}
