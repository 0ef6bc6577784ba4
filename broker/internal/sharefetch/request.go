package sharefetch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/protocol"
)

// Client is the sender of a request. Its context ends the wait for records.
type Client interface {
	context.Context
	// Locate returns a partition that the client may read.
	Locate(Key) (*replica.Partition, error)
}

// Request is what ShareFetch and ShareAcknowledge have in common.
type Request struct {
	Client
	Conn          *server.Conn
	Group, Member string
	// Settings are the group's.
	Settings config.GroupSettings
	Epoch    int32
	// Renewing says that the acknowledgements may renew locks.
	Renewing   bool
	Partitions []Named

	confirming sync.Once
	confirmed  bool
}

// confirmSettings brings the request's settings up to date, and reports whether
// they are known to be. Partitions that load in parallel share one attempt.
func (s *Service) confirmSettings(request *Request) bool {
	request.confirming.Do(func() {
		request.confirmed = s.options.Replicas.ConfirmSettings(s.life)
		request.Settings = s.GroupSettings(request.Group)
	})
	return request.confirmed
}

// Named is a partition that a request names, and what it acknowledges there.
type Named struct {
	Key
	Acknowledgements []delivery.Acknowledgement
}

func (n Named) acknowledges() bool { return len(n.Acknowledgements) > 0 }

// Outcome is one partition's part of a response.
type Outcome struct {
	Key
	Err, AcknowledgeErr error
	Batches             []byte
	Grants              []delivery.Grant
}

// Acknowledge serves ShareAcknowledge.
func (s *Service) Acknowledge(request *Request) ([]*Outcome, error) {
	if request.Epoch == OpenEpoch {
		return nil, kerr.InvalidShareSessionEpoch
	}
	session, err := s.enter(request)
	if err != nil {
		return nil, err
	}
	if request.Epoch == CloseEpoch {
		defer s.end(session)
	}
	return s.acknowledge(session, request, request.Partitions), nil
}

// Fetch serves ShareFetch: it acknowledges, and then acquires.
func (s *Service) Fetch(request *Request, fetch *Fetch) ([]*Outcome, error) {
	acknowledging := slices.DeleteFunc(slices.Clone(request.Partitions), func(n Named) bool { return !n.acknowledges() })
	if request.Epoch == OpenEpoch && len(acknowledging) > 0 {
		return nil, protocol.Errorf(kerr.InvalidRequest, "the request that opens a share session cannot acknowledge")
	}
	deadline := time.Now().Add(fetch.MaxWait)
	session, err := s.enter(request)
	if err != nil {
		if protocol.ErrorCode(err) == kerr.ShareSessionLimitReached.Code { // clients come back at once
			select {
			case <-time.After(fetch.MaxWait):
			case <-request.Done():
			}
		}
		return nil, err
	}
	if request.Epoch == OpenEpoch {
		s.endWith(request.Conn)
	}
	outcomes := s.acknowledge(session, request, acknowledging)
	if request.Epoch == CloseEpoch {
		s.end(session)
		return outcomes, nil
	}
	p := poll{service: s, session: session, request: request, Fetch: fetch}
	return p.run(outcomes, deadline), nil
}

// acknowledge returns an outcome for each partition, once all are durable.
func (s *Service) acknowledge(session *session, request *Request, partitions []Named) (outcomes []*Outcome) {
	if len(partitions) == 0 {
		return nil
	}
	limits := s.limits(request.Settings)
	var steps []func()
	for _, named := range joinRepeated(partitions) {
		outcome := &Outcome{Key: named.Key}
		outcomes = append(outcomes, outcome)
		var p *partition
		if p, outcome.AcknowledgeErr = s.admit(session, request, named); p == nil {
			continue
		}
		steps = append(steps, func() {
			if outcome.AcknowledgeErr = p.load(request); outcome.AcknowledgeErr == nil {
				outcome.AcknowledgeErr = p.change(limits, func(w *delivery.Window) error {
					return w.Acknowledge(request.Member, named.Acknowledgements, limits, time.Now())
				})
			}
		})
	}
	inParallel(steps, func(step func()) { step() })
	return outcomes
}

// admit returns the share-partition for some acknowledgements, or nil if there is nothing to do.
func (s *Service) admit(session *session, request *Request, named Named) (*partition, error) {
	if !delivery.WellFormed(named.Acknowledgements, request.Renewing) {
		return nil, kerr.InvalidRequest
	}
	if _, err := request.Locate(named.Key); err != nil || !named.acknowledges() {
		return nil, err
	}
	session.mu.Lock()
	defer session.mu.Unlock()
	return s.hold(session, named.Key)
}

// joinRepeated makes one of the entries that name the same partition.
func joinRepeated(partitions []Named) (joined []Named) {
	at := make(map[Key]int, len(partitions))
	for _, named := range partitions {
		if i, repeated := at[named.Key]; repeated {
			joined[i].Acknowledgements = append(joined[i].Acknowledgements, named.Acknowledgements...)
		} else {
			at[named.Key], joined = len(joined), append(joined, named)
		}
	}
	return joined
}
