package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

var errLeaderChanged = errors.New("another controller has been elected")

// stayAttached keeps a session with whichever controller is active.
func (n *Node) stayAttached() {
	controllers := maps.Clone(n.voters.Load())
	for n.ctx.Err() == nil {
		session, err := n.seek(controllers)
		if err != nil {
			n.stop(err)
			return
		}
		if err = n.belongTo(session.Attached); err != nil {
			n.stop(err)
		} else {
			err = n.keep(session)
		}
		session.line.Close()
		n.options.Logger.Debug().Err(err).Int32("controller", session.NodeID).Msg("the session with the active controller has ended")
	}
}

// belongTo binds the node's directories and log to the controller's cluster.
func (n *Node) belongTo(controller active.Attached) error {
	if n.admitted.Load() > 0 {
		return nil
	}
	if n.quorum != nil {
		if err := n.quorum.Adopt(controller.LogID); err != nil {
			return fmt.Errorf("writing the metadata log: %w", err)
		}
	}
	identity := controller.Identity
	identity.NodeID = n.self.ID
	n.identity.Store(identity)
	return n.options.Dirs.Join(identity.ClusterID, identity.LogID)
}

// keep does a session's work until some part of it fails.
func (n *Node) keep(session attachment) error {
	ctx, end := context.WithCancelCause(n.ctx)
	var work sync.WaitGroup
	run := func(part func(context.Context, attachment) error) {
		work.Go(func() {
			if err := part(ctx, session); err != nil {
				end(err)
			}
		})
	}
	n.line.Store(session.line)
	run(n.sendHeartbeats)
	run(n.getAdmitted)
	if n.self.Broker {
		run(n.reportServed)
	}
	if n.quorum == nil {
		run(n.follow)
	} else {
		run(n.watchLeader)
	}

	select {
	case <-session.line.Done():
	case <-ctx.Done():
	}
	end(nil)
	n.line.Store(nil)
	session.line.Close()
	work.Wait()
	return context.Cause(ctx)
}

func (n *Node) heartbeatInterval() time.Duration {
	return max(setting.BrokerHeartbeatIntervalMs.Get(n.options.Settings), time.Millisecond)
}

// sendHeartbeats gives up on a silent controller in time to reach its successor
// before that one's first timeout.
func (n *Node) sendHeartbeats(ctx context.Context, session attachment) error {
	patience := setting.BrokerSessionTimeoutMs.Get(n.options.Settings) / 3
	for watch.Sleep(ctx, n.heartbeatInterval()) {
		beat, cancel := context.WithTimeout(ctx, patience)
		_, err := active.Heartbeat.Call(beat, session.line, n.loader.Image().Index())
		cancel()
		if err != nil {
			return fmt.Errorf("sending a heartbeat: %w", err)
		}
	}
	return nil
}

// reportServed tells the controller of each image that the broker begins to serve from.
func (n *Node) reportServed(ctx context.Context, session attachment) error {
	for told := uint64(0); ; {
		image, err := n.published.Await(ctx, func(image *metadata.Image) bool { return image.Index() > told })
		if err != nil {
			return err
		}
		// Heartbeats decide whether the session goes on. A controller that is merely busy is told again.
		if _, err := active.ReportServed.Call(ctx, session.line, image.Index()); err == nil {
			told = image.Index()
		} else if !watch.Sleep(ctx, n.heartbeatInterval()) {
			return nil
		}
	}
}

// getAdmitted gets a controller its vote, which it must not have before it has
// caught up: a majority that counts it would stall until then.
func (n *Node) getAdmitted(ctx context.Context, session attachment) error {
	if n.quorum != nil && !session.Voter {
		member := n.quorum.Self()
		member.Address = n.voters.Load()[n.self.ID]
		added, err := active.Enlist.Call(ctx, session.line, member)
		if err != nil {
			return err
		}
		if err := n.loader.Reach(ctx, added.Index); err != nil {
			return err
		}
		member.Voter = true
		if _, err := active.Enlist.Call(ctx, session.line, member); err != nil {
			return err
		}
	}
	if n.admitted.Load() == 0 {
		n.admitted.Store(session.Index)
	}
	return nil
}

// follow pulls what has committed, on a node that is not in Raft.
func (n *Node) follow(ctx context.Context, session attachment) error {
	for {
		update, err := active.Follow.Call(ctx, session.line, n.loader.Image().Index())
		if err != nil {
			return err
		}
		if err := n.loader.Follow(update); err != nil {
			n.stop(err)
			return err
		}
	}
}

// watchLeader ends a session whose controller has been replaced without closing it.
func (n *Node) watchLeader(ctx context.Context, session attachment) error {
	// Raft may not have heard of the session's own controller yet, so only news counts.
	for _, changed := n.quorum.Leader(); ; {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
		leader, next := n.quorum.Leader()
		if leader.ID != "" && leader.NodeID() != session.NodeID {
			return errLeaderChanged
		}
		changed = next
	}
}
