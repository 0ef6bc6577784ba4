package active

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// retryPause follows a decision of the controller's own that could not be committed.
const retryPause = 20 * time.Millisecond

var (
	errNotActive     = protocol.Errorf(kerr.NotController, "this node is no longer the active controller")
	errNotAttached   = protocol.Errorf(kerr.InvalidRequest, "the first call on a connection must attach it")
	errAttachedTwice = protocol.Errorf(kerr.InvalidRequest, "a connection attaches only once")
)

// term is one unbroken stretch of leadership.
type term struct {
	Options
	counts *Counts
	ctx    context.Context
	end    context.CancelFunc
	began  time.Time
	tasks  sync.WaitGroup
	// proposals is unbuffered: the decisions that wait are its blocked senders.
	proposals chan *proposal
	// turn is held through a round, a change of members or a hand-over.
	turn chan struct{}
	// quorumTurn is held through a change of the quorum that an operator has asked for.
	quorumTurn chan struct{}
	// logEnds and hasTimeline belong to whoever holds the turn.
	logEnds     map[int32]controller.LogEnds
	hasTimeline bool

	// departures changes when a session ends or a member is removed.
	departures *watch.Value[struct{}]

	mu    sync.Mutex
	nodes map[int32]*watch.Value[presence]
}

func newTerm(ctx context.Context, options Options, counts *Counts) *term {
	t := &term{
		Options: options, counts: counts, proposals: make(chan *proposal), turn: make(chan struct{}, 1), quorumTurn: make(chan struct{}, 1),
		departures: watch.New(struct{}{}),
		logEnds:    map[int32]controller.LogEnds{}, nodes: map[int32]*watch.Value[presence]{},
	}
	t.ctx, t.end = context.WithCancel(ctx)
	return t
}

// begin makes the term ready for calls.
func (t *term) begin() error {
	if err := t.Quorum.CatchUp(); err != nil {
		return err
	}
	t.tasks.Go(t.commitRounds)
	if records := t.firstRecords(); records != nil {
		if _, err := t.change(t.ctx, func(controller.Controller) []metadata.Record { return records }); err != nil {
			return err
		}
	}
	if controller.StaticMinISR(t.Settings) > 0 {
		if _, err := t.change(t.ctx, controller.Controller.AdoptMinISR); err != nil {
			return err
		}
	}
	t.began = time.Now()
	for _, broker := range t.Loader.Image().Brokers() {
		t.presenceOf(broker.ID)
	}
	members := t.Quorum.Members()
	for _, member := range members {
		t.presenceOf(member.NodeID())
	}
	t.tasks.Go(t.upgradeCluster)
	if setting.AutoLeaderRebalanceEnable.Get(t.Settings) {
		t.tasks.Go(t.restorePreferredLeaders)
	}
	if setting.DelegationTokenSecretKey.Get(t.Settings) != "" {
		t.tasks.Go(t.removeExpiredTokens)
	}
	t.counts.Terms.Add(1)
	if len(members) > 1 {
		t.Events.Record(events.Event{
			Kind: events.ControllerElected, Resource: events.Node("controller", t.NodeID), Details: events.Details{"term": strconv.FormatUint(t.Quorum.Term(), 10)},
		})
	}
	return nil
}

// firstRecords makes a new cluster, or raises old metadata to a version that this
// release can write. No node that supports less gets through a greeting with it.
func (t *term) firstRecords() (records []metadata.Record) {
	switch image := t.Loader.Image(); {
	case image.ClusterID() == "":
		records = controller.Controller{}.Bootstrap(cmp.Or(t.ClusterID(), protocol.NewUUID().String()))
		records = append(records, t.FirstRecords...)
	case image.ClusterVersion() < metadata.OldestVersion:
		records = []metadata.Record{
			&metadata.ClusterVersionRecord{Version: metadata.OldestVersion},
			// The first release had neither of these.
			&metadata.FeatureRecord{Name: metadata.StreamsVersion, Level: 1},
			&metadata.FeatureRecord{Name: metadata.KRaftVersion, Level: 1},
		}
	default:
		return nil
	}
	// This spares the node's own session a round, and a lone broker's start a sync.
	return append(records, &metadata.NodeVersionsRecord{NodeID: t.NodeID, Supports: metadata.SupportedVersions()})
}

func (t *term) close() {
	t.mu.Lock()
	t.end() // under the lock, so that no task starts after it
	t.mu.Unlock()
	t.tasks.Wait()
}

// inTurn runs work once no round is under way, and holds up the next.
func (t *term) inTurn(ctx context.Context, work func() error) (Outcome, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	}
	if t.ctx.Err() != nil {
		return Outcome{}, errNotActive
	}
	err := work()
	return Outcome{Index: t.Loader.Image().Index()}, err
}

// deposedBy turns any failure of Raft's into the error that sends the caller to the next leader.
func deposedBy(err error) error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(kerr.NotController, "the active controller is changing: %w", err)
}

func (t *term) restorePreferredLeaders() {
	interval := setting.LeaderImbalanceCheckIntervalSeconds.Get(t.Settings)
	for watch.Sleep(t.ctx, interval) {
		if _, err := t.change(t.ctx, controller.Controller.RestorePreferredLeaders); err != nil {
			t.Logger.Debug().Err(err).Msg("could not restore preferred leaders")
		}
	}
}
