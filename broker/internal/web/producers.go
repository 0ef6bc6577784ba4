package web

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// maxIdleProducers bounds the producer ids that are kept between requests.
const maxIdleProducers = 64

// takeProducer returns an identity that makes one record's retries harmless: a leader
// that is replaced while it waits for its followers refuses what the next may well have.
//
// A log remembers each producer id for a day, so ids are used again. Every
// record has an epoch to itself, which spares keeping a sequence for each partition.
func (v *visit) takeProducer() (protocol.Producer, error) {
	select {
	case p := <-v.server.idleProducers:
		return p, nil
	default:
	}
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
