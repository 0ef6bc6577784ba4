package replica

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/setting"
)

// The controller is asked first, since it alone knows of every change. Other
// brokers are asked as well once it has had a head start. These times decide only
// who is asked and for how long: nothing is ever confirmed by time passing.
const (
	leadershipHeadStart = 100 * time.Millisecond
	settingsHeadStart   = time.Second
	// confirmationTimeout outlasts an election, and ends before a client's request does.
	confirmationTimeout = 3 * time.Second
)

type peerRound = watch.Round[*peer.LeadershipsResponse]

// Confirmation checks, for one request, that the broker's metadata was not out of
// date when the request arrived. A broker that is cut off cannot tell by itself:
// it may have been replaced an instant after it last heard from the controller.
//
// It asks nobody until it is used, and nobody twice, however many partitions the
// request names. It belongs to one goroutine at a time.
type Confirmation struct {
	ctx      context.Context
	began    time.Time
	caughtUp <-chan struct{}
	peers    map[int32]*peerRound
}

// NewConfirmation returns the confirmation for a request that has arrived. Its waits end with ctx.
func NewConfirmation(ctx context.Context) Confirmation { return Confirmation{ctx: ctx} }

// Leader returns nil if this broker leads a partition in leaderEpoch, and what is
// read from its log afterwards includes all that any leader had committed when
// the request arrived.
func (c *Confirmation) Leader(p *Partition, leaderEpoch int32) error {
	if err := p.role.Load().leads(leaderEpoch); err != nil {
		return err
	}
	return c.inSync(p)
}

// inSync is Leader for any replica.
func (c *Confirmation) inSync(p *Partition) error {
	headStart := leadershipHeadStart
	if !p.role.Load().leading { // a follower has nobody else to ask
		headStart = confirmationTimeout
	}
	confirmed := c.awaitController(p.set, headStart) || c.awaitSuccessors(p) || isClosed(c.caughtUp)
	if !confirmed || !slices.Contains(p.role.Load().state.ISR, p.set.options.NodeID) {
		return kerr.NotLeaderForPartition
	}
	return nil
}

// awaitSuccessors reports whether none of the replicas that could have been
// elected in this leader's place has heard of a later epoch. Only a leader adds
// to the ISR, so the first to lead after this one is among them.
func (c *Confirmation) awaitSuccessors(p *Partition) bool {
	role, successors := p.successors()
	own := peer.Leadership{TopicID: p.id.TopicID, Partition: p.id.Partition, LeaderEpoch: role.leaderEpoch()}
	return role.leading &&
		c.awaitPeers(p.set, successors, func(answer *peer.LeadershipsResponse) bool { return !answer.Ahead || answer.Led[own] }) &&
		p.role.Load().leaderEpoch() == own.LeaderEpoch // another epoch would have other successors
}

// successors lists the brokers that the controller can elect with no word from this leader.
func (p *Partition) successors() (*role, []int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	if !role.leading {
		return role, nil
	}
	topic := p.set.options.Settings().Topic(p.set.Image().Configs(kmsg.ConfigResourceTypeTopic, p.id.Topic))
	if setting.TopicUncleanLeaderElectionEnable.Get(topic) {
		return role, role.state.Replicas
	}
	return role, slices.Concat(p.leader.MaximalISR(), role.state.ELR, role.state.LastKnownELR)
}

// ConfirmSettings reports whether the broker has acted on every change of
// settings that was acknowledged before the call. If no controller answers, it
// is enough that no other broker has newer metadata.
func (s *Set) ConfirmSettings(ctx context.Context) bool {
	c := NewConfirmation(ctx)
	if c.awaitController(s, settingsHeadStart) {
		return true
	}
	var brokers []int32
	for _, broker := range s.Image().Brokers() {
		brokers = append(brokers, broker.ID)
	}
	return c.awaitPeers(s, brokers, func(answer *peer.LeadershipsResponse) bool { return !answer.Ahead }) ||
		c.awaitController(s, confirmationTimeout)
}

// confirmCleanup keeps retention and compaction from removing records that a
// change of settings, which this broker has missed, was meant to keep.
func (s *Set) confirmCleanup() bool {
	confirmed := s.ConfirmSettings(s.running)
	if !confirmed && s.running.Err() == nil {
		s.options.Logger.Warn().Msg("retention and compaction wait until this broker can confirm that it has the latest settings")
	}
	return confirmed
}

// awaitController reports whether the broker catches up with the controllers
// within some time of the confirmation's first use.
func (c *Confirmation) awaitController(s *Set, within time.Duration) bool {
	if c.caughtUp == nil {
		c.began, c.caughtUp = time.Now(), s.options.Controller.CatchUp()
	}
	return c.await(c.caughtUp, within)
}

// awaitPeers reports whether all the other brokers of a list agree. It gives up
// early if the controller answers after all.
func (c *Confirmation) awaitPeers(s *Set, brokers []int32, agrees func(*peer.LeadershipsResponse) bool) bool {
	if c.peers == nil {
		c.peers = map[int32]*peerRound{}
	}
	var rounds []*peerRound
	for _, id := range brokers {
		if id == s.options.NodeID {
			continue
		}
		if c.peers[id] == nil {
			c.peers[id] = s.peerRounds.join(s, id)
		}
		rounds = append(rounds, c.peers[id])
	}
	for _, round := range rounds {
		if !c.await(round.Answered, confirmationTimeout) || !agrees(round.Answer) {
			return false
		}
	}
	return true
}

func (c *Confirmation) await(answered <-chan struct{}, within time.Duration) bool {
	if left := within - time.Since(c.began); !isClosed(answered) && left > 0 {
		select {
		case <-answered:
		case <-c.caughtUp:
		case <-time.After(left):
		case <-c.ctx.Done():
		}
	}
	return isClosed(answered)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// peerRounds lets concurrent requests share their questions to each broker.
type peerRounds struct {
	mu       sync.Mutex
	byBroker map[int32]*watch.Rounds[*peer.LeadershipsResponse]
}

func (r *peerRounds) join(s *Set, brokerID int32) *peerRound {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byBroker == nil {
		r.byBroker = map[int32]*watch.Rounds[*peer.LeadershipsResponse]{}
	}
	if r.byBroker[brokerID] == nil {
		r.byBroker[brokerID] = watch.NewRounds(s.spawnUnlessClosed, func() (*peer.LeadershipsResponse, error) { return s.askLeaderships(brokerID) })
	}
	return r.byBroker[brokerID].Join()
}

func (s *Set) askLeaderships(brokerID int32) (*peer.LeadershipsResponse, error) {
	ctx, cancel := context.WithTimeout(s.running, confirmationTimeout)
	defer cancel()
	request := &peer.LeadershipsRequest{BrokerID: s.options.NodeID, Index: s.options.Controller.Image().Index()}
	response, err := s.options.Peers.Request(ctx, brokerID, request)
	if err != nil {
		return nil, err
	}
	answer := response.(*peer.LeadershipsResponse)
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

func (s *Set) spawnUnlessClosed(work func()) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.running.Err() == nil {
		s.tasks.Go(work)
	}
}
