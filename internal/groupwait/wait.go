// Package groupwait holds the one rule for when a group has caught up, or is stable.
// It needs only Kafka's protocol, so the broker and the command line share it.
//
// A group has caught up when, in every partition of every topic that it subscribes
// to or has an offset in, no record lies between its position and the end that the
// log had when the wait began. Package lag says what counts as a record. The position
// is the commit; with none it is where the partition's owner began, if the cluster
// can tell, and otherwise the start of the log.
//
// Whatever is not known counts as not done. docs/testing.md lists what no broker can see.
package groupwait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const (
	// Kafka has no request that waits for a commit. The pause between two looks grows with
	// the wait, and with what a look costs.
	minPause, maxPause = 2 * time.Millisecond, 20 * time.Millisecond
	// requestTimeout keeps a broker that hangs from hiding that another has taken over.
	requestTimeout = 5 * time.Second
)

// AnyBroker stands for a node id where any broker can answer.
const AnyBroker = -1

// Cluster is what a wait needs of a cluster.
type Cluster struct {
	// Ask sends a request to a broker, at the version that the request has or a lower one.
	Ask func(ctx context.Context, broker int32, request kmsg.Request) (kmsg.Response, error)
	// FirstFetches, which may be nil, returns the offset at which the owner of each of the
	// group's partitions began to read. It leaves out those of which it is not sure.
	FirstFetches func(ctx context.Context) map[protocol.TopicPartition]int64
}

// Goal is what to wait for.
type Goal struct {
	Group string
	// Stable waits for the members to have their partitions, and not for commits.
	Stable bool
}

// NotReached is the error of a wait whose context ended.
type NotReached struct {
	Goal
	// Reason is what was last seen to be missing.
	Reason string
	// Cause is the context's.
	Cause error
}

func (e *NotReached) Error() string {
	if e.Stable {
		return fmt.Sprintf("group %.300q is not stable: %s", e.Group, e.Reason)
	}
	return fmt.Sprintf("group %.300q has not caught up: %s", e.Group, e.Reason)
}

// Unwrap returns the cause.
func (e *NotReached) Unwrap() error { return e.Cause }

// waiter is one wait under way.
type waiter struct {
	Cluster
	Goal
	coordinator int32
	groupType   protocol.GroupType
	// stableSince is when the group was first seen in its present Stable state, or else zero.
	stableSince time.Time
	logs        map[protocol.TopicPartition]*log
	// endsTaken says that the first look has noted the ends of the logs.
	endsTaken bool
	// nextFirstFetches spaces the calls of FirstFetches, and lastCommits is what the group had at the last.
	nextFirstFetches time.Time
	lastCommits      offsets
}

// Wait returns nil once the goal is reached, a [*NotReached] if ctx ends first, and
// any other error if waiting cannot help.
func Wait(ctx context.Context, cluster Cluster, goal Goal) error {
	if goal.Group == "" || len(goal.Group) > 1<<15-1 {
		return protocol.Errorf(kerr.InvalidGroupID, "name the group to wait for, in at most 32767 bytes")
	}
	w := &waiter{Cluster: cluster, Goal: goal, coordinator: AnyBroker, logs: map[protocol.TopicPartition]*log{}}
	reason := "the cluster has not answered"
	for began := time.Now(); ; {
		looked := time.Now()
		missing, err := w.look(ctx, false)
		if missing == "" && err == nil {
			missing, err = w.look(ctx, true)
		}
		pause := min(max(minPause, time.Since(began)/500, time.Since(looked)), maxPause)
		switch {
		case err == nil && missing == "":
			return nil
		case err == nil:
			reason = missing
		case isFinal(err):
			return err
		case ctx.Err() == nil:
			reason, pause, w.coordinator = err.Error(), maxPause, AnyBroker
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return &NotReached{goal, reason, context.Cause(ctx)}
		}
	}
}

// look returns what is missing, or nothing. A thorough one hears every broker on which
// partitions there are, since one may not yet know of a topic that another has records of.
func (w *waiter) look(ctx context.Context, thorough bool) (missing string, err error) {
	g, err := w.describe(ctx)
	if !w.Stable && !w.endsTaken && !isFinal(err) && (err != nil || len(g.subscribed) == 0) {
		// Which topics the group reads is not known yet, so any may turn out to matter.
		if all, err := w.metadata(ctx, nil, false); err == nil {
			_ = w.takeEnds(ctx, all) // an end that matters is asked for again
		}
	}
	w.endsTaken = true
	if err != nil {
		return "", err
	}
	if g.state != stable {
		w.stableSince = time.Time{}
	} else if w.stableSince.IsZero() {
		w.stableSince = time.Now()
	}
	switch {
	case g.state == "":
		return "there is no such group yet", nil
	case w.Stable:
		return w.lookAtAssignment(ctx, g, thorough)
	}
	return w.lookAtCommits(ctx, g, thorough)
}

// firstFetches returns nothing if it was asked a moment ago, and no commit has come since.
func (w *waiter) firstFetches(ctx context.Context, commits offsets, thorough bool) offsets {
	began := time.Now()
	if w.FirstFetches == nil || !thorough && began.Before(w.nextFirstFetches) && commits.equal(w.lastCommits) {
		return nil
	}
	found := w.FirstFetches(ctx)
	w.nextFirstFetches, w.lastCommits = time.Now().Add(10*time.Since(began)), commits
	return found
}

var finalErrors = []error{kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed, kerr.InvalidGroupID, kerr.InconsistentGroupProtocol}

func isFinal(err error) bool {
	return slices.ContainsFunc(finalErrors, func(final error) bool { return errors.Is(err, final) })
}

func ask[Response kmsg.Response](ctx context.Context, w *waiter, broker int32, version int16, request kmsg.Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request.SetVersion(version)
	answer, err := w.Ask(ctx, broker, request)
	response, _ := answer.(Response)
	return response, err
}

var errLeftOut = errors.New("the broker's answer left it out")
