package web

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const (
	// maxIdleProducers bounds the producer ids that are kept between requests.
	maxIdleProducers = 64
	// These bound the producer ids that idempotency keys hold.
	maxLoans, maxLoansPerPrincipal = 1024, 128
)

// takeProducer returns an identity that makes one request's retries harmless: a leader
// that is replaced while it waits for its followers refuses what the next may well have.
//
// A log remembers each producer id for a day, so ids are used again. Every
// request has an epoch to itself, which spares keeping a sequence for each partition.
func (v *visit) takeProducer() (protocol.Producer, error) {
	select {
	case p := <-v.server.idleProducers:
		return p, nil
	default:
		return v.newProducer()
	}
}

func (v *visit) newProducer() (protocol.Producer, error) {
	var p protocol.Producer
	err := v.whileMoving(func() error {
		response, err := ask[*kmsg.InitProducerIDResponse](v, v.node.NodeID, 4, kmsg.NewPtrInitProducerIDRequest())
		if err != nil {
			return err
		}
		p = protocol.Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return p, err
}

func (s *Server) releaseProducer(p protocol.Producer) {
	if p.Epoch++; p.Epoch < math.MaxInt16 {
		select {
		case s.idleProducers <- p:
		default:
		}
	}
}

// producerLoans lends producer ids to idempotency keys. The logs have room for only so many ids, so one goes to a
// new key, in its next epoch, once the old key has expired or there are too many. A log that has seen the new
// epoch refuses the old key, and any other still recognises it; neither stores a record twice.
type producerLoans struct {
	mu sync.Mutex
	// loans are in the order of their age.
	loans []producerLoan
}

type producerLoan struct {
	producer  protocol.Producer
	principal string
	since     time.Time
}

func (l *producerLoans) lend(principal string, lifetime time.Duration, create func() (protocol.Producer, error)) (producer protocol.Producer, err error) {
	l.mu.Lock()
	producer, recalled := l.recall(principal, lifetime)
	l.mu.Unlock()
	if producer.Epoch++; !recalled || producer.Epoch == math.MaxInt16 {
		if producer, err = create(); err != nil {
			return producer, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loans = append(l.loans, producerLoan{producer, principal, time.Now()})
	return producer, nil
}

// recall ends a loan, unless there is room for another and none has expired.
func (l *producerLoans) recall(principal string, lifetime time.Duration) (_ protocol.Producer, recalled bool) {
	held, oldest := 0, 0
	for i, loan := range slices.Backward(l.loans) {
		if loan.principal == principal {
			held, oldest = held+1, i
		}
	}
	switch {
	case held >= maxLoansPerPrincipal:
	case len(l.loans) >= maxLoans, len(l.loans) > 0 && time.Since(l.loans[0].since) > lifetime:
		oldest = 0
	default:
		return protocol.Producer{}, false
	}
	producer := l.loans[oldest].producer
	l.loans = slices.Delete(l.loans, oldest, oldest+1)
	return producer, true
}
