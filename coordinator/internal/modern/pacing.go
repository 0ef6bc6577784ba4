package modern

import (
	"context"
	"time"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
)

// Three things set the pace at which members get new assignments: how soon the
// assignor may run again, how soon a member is told to call again, and how soon
// a heartbeat is answered.

const (
	// joinPause is how long a group with nothing assigned waits for a further member.
	// Those that are started together then divide the backlog, which the first could
	// otherwise drain alone.
	joinPause = 250 * time.Millisecond
	// shortestIdleInterval is the least wait between the heartbeats of a member that has
	// nothing, and shortestInterval of any other. librdkafka takes the interval for the
	// timeout of its next heartbeat, and can lose a revocation in an answer that is late.
	shortestIdleInterval = 100 * time.Millisecond
	shortestInterval     = time.Second
)

// untilAssignment returns how long the assignor has yet to rest. It rests after a
// run, which lets a crowd of joiners share the next. If that run had nothing to hand
// out, the rest ends as soon as members have stopped joining.
func (g *Group[M, U]) untilAssignment(now time.Time, settings view.GroupSettings) time.Duration {
	ranAt := time.UnixMilli(g.assignedAtMs)
	if ranAt.After(now) {
		return 0 // by another coordinator's clock
	}
	rest := ranAt.Add(g.kind.AssignmentInterval.Get(settings)).Sub(now)
	if rest > 0 && g.nothingAssigned() {
		rest = min(rest, g.joinedAt.Add(joinPause).Sub(now))
	}
	return max(rest, 0)
}

func (g *Group[M, U]) nothingAssigned() bool {
	for _, target := range g.targets {
		if len(target) > 0 {
			return false
		}
	}
	return true
}

// HeartbeatIntervalMs returns how long a member is to wait before its next heartbeat.
func (g *Group[M, U]) HeartbeatIntervalMs(settings view.GroupSettings) int32 {
	return int32(g.kind.HeartbeatIntervalMs.Get(settings))
}

// SettlingIntervalMs takes the place of [Group.HeartbeatIntervalMs] while the group
// waits for the assignor. It has the member call again as soon as that may run.
// An idle member is one that holds nothing, and waits for no other member.
func (g *Group[M, U]) SettlingIntervalMs(settings view.GroupSettings, idle bool) int32 {
	wait := max(g.untilAssignment(time.Now(), settings), shortestIdleInterval)
	if !idle {
		wait = max(wait, shortestInterval)
	}
	roundedUpMs := (wait + time.Millisecond - 1).Milliseconds()
	return int32(min(roundedUpMs, int64(g.HeartbeatIntervalMs(settings))))
}

// ResubscriptionDelay returns how long the answer to a change of subscription is held back.
// An application may be in the middle of a burst of those, and librdkafka stops sending
// heartbeats for good if an unsubscribe finds it acting on an assignment. Kafka takes some
// milliseconds to answer, and a burst is over by then unless its process is kept waiting.
// The delay is a quarter of the least time that such a member allows for the answer.
func (g *Group[M, U]) ResubscriptionDelay(settings view.GroupSettings, wasIdle bool) time.Duration {
	allowed := shortestInterval
	if wasIdle {
		allowed = shortestIdleInterval
	}
	return min(allowed, time.Duration(g.HeartbeatIntervalMs(settings))*time.Millisecond) / 4
}

// Release says when the answer to a heartbeat may be sent.
type Release struct {
	// Commit is the group's last write, which is done already if the group has been at rest.
	Commit shard.Commit
	// Delay must pass as well.
	Delay time.Duration
}

// Wait returns nil once the answer may be sent. It is called without the shard's lock.
func (r Release) Wait(ctx context.Context) error {
	if r.Delay > 0 {
		select {
		case <-time.After(r.Delay):
		case <-ctx.Done():
		}
	}
	return r.Commit.Wait(ctx)
}
