package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

var errStandingBy = errors.New("it is up, but not elected")

// attachment is a line on which the active controller has opened a session.
type attachment struct {
	line *link.Line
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

// seek asks every controller at once for a session. Each holds the question
// until it is elected, so the answer comes the moment that there is one. An
// error is final. Controllers that it hears of are added to the map.
func (n *Node) seek(controllers map[int32]string) (attachment, error) {
	var seekers sync.WaitGroup
	defer seekers.Wait()
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()

	attempts, sought := make(chan attempt), map[int32]bool{}
	failures := map[int32]error{}
	reminder := time.NewTicker(reminderInterval)
	defer reminder.Stop()
	for {
		var leaderChanged <-chan struct{}
		if n.quorum != nil {
			_, leaderChanged = n.quorum.Leader()
			maps.Copy(controllers, n.members())
		}
		for id, address := range controllers {
			if !sought[id] {
				sought[id] = true
				seekers.Go(func() { n.seekAt(ctx, id, address, attempts) })
			}
		}
		select {
		case result := <-attempts:
			for id, address := range result.members {
				controllers[id] = cmp.Or(controllers[id], address)
			}
			if result.err == nil {
				n.obstacles.Store(nil)
				return result.attachment, nil
			}
			if errors.Is(result.err, kerr.DuplicateBrokerRegistration) || errors.Is(result.err, kerr.OffsetOutOfRange) {
				return attachment{}, result.err
			}
			failures[result.nodeID] = result.err
			n.obstacles.Store(new(joinByID(failures)))
			// A node that is already serving has proved where it belongs.
			if err := n.verdict(failures); err != nil && !n.joined.Load() {
				return attachment{}, err
			}
		case <-leaderChanged:
		case <-reminder.C:
			n.options.Logger.Warn().Err(joinByID(failures)).Msg("there is no active controller; a majority of the voters must be up")
		case <-ctx.Done():
			return attachment{}, context.Cause(ctx)
		}
	}
}

// seekAt keeps asking one controller, and reports each turn of events.
func (n *Node) seekAt(ctx context.Context, nodeID int32, address string, attempts chan<- attempt) {
	var welcome link.Welcome
	report := func(result attachment, err error) bool {
		select {
		case attempts <- attempt{nodeID, welcome.Members, result, err}:
			return true
		case <-ctx.Done():
			return false
		}
	}
	mourned := false
	for backoff := (watch.Backoff{}); ; {
		conn, greeting, err := n.greet(ctx, address, link.Hello{ToNode: nodeID})
		if err == nil {
			welcome = greeting
			report(attachment{}, errStandingBy)
			result := attachment{line: link.NewLine(conn)}
			result.Attached, err = active.Attach.Call(ctx, result.line, n.introduction())
			if err == nil && report(result, nil) {
				return
			}
			result.line.Close()
			if errors.Is(err, kerr.InconsistentClusterID) {
				welcome.Leading, welcome.Refusal = true, err.Error()
				err = &refusal{welcome}
			}
		}
		if ctx.Err() != nil || !report(attachment{}, err) {
			return
		}
		if link.Refused(err) && n.quorum != nil && !mourned {
			// A leader that has handed over can be gone before this node hears from its successor.
			if leader := n.quorum.LastLeader(); leader.NodeID() == nodeID && !n.survey(ctx).foundLeader() {
				mourned = true
				n.quorum.Succeed(ctx, leader)
			}
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}

func (n *Node) introduction() active.Attachment {
	introduction := active.Attachment{
		Identity:          n.identity.Load(),
		Incarnation:       n.incarnation,
		DirectoryID:       n.options.Dirs.ID,
		HeartbeatInterval: n.heartbeatInterval(),
		Position:          loader.PositionOf(n.loader.Image()),
	}
	if n.quorum != nil {
		introduction.MemberID = n.quorum.Self().ID
	}
	return introduction
}

// explainWait adds what stands between the node and an active controller to the
// error that ended a wait for one.
func (n *Node) explainWait(err error) error {
	if obstacles := n.obstacles.Load(); obstacles != nil && n.ctx.Err() == nil {
		return fmt.Errorf("%w (%s)", err, (*obstacles).Error())
	}
	return err
}

func joinByID(failures map[int32]error) error {
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(failures)) {
		parts = append(parts, fmt.Sprintf("controller %d: %v", id, failures[id]))
	}
	return errors.New(strings.Join(parts, "; "))
}
