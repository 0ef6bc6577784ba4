package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// producerID is the answer to one call of NextProducerID.
type producerID struct {
	id  int64
	err error
}

// NextProducerID returns an id that the cluster has never given out.
func (n *Node) NextProducerID(ctx context.Context) (int64, error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	answer := make(chan producerID, 1)
	select {
	case n.producerIDWanted <- answer:
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	}
	select {
	case given := <-answer:
		return given.id, given.err
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	}
}

// supplyProducerIDs hands out the block that the controller gave this broker; a
// restart abandons it. No caller's patience bounds the wait for a block, or a
// controller that is slower than the clients would never get one through.
func (n *Node) supplyProducerIDs() {
	var next, end int64
	for {
		select {
		case answer := <-n.producerIDWanted:
			var err error
			if next == end {
				next, end, err = n.allocateProducerIDs()
			}
			if answer <- (producerID{next, err}); err == nil {
				next++
			}
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) allocateProducerIDs() (first, end int64, err error) {
	request := kmsg.NewPtrAllocateProducerIDsRequest()
	request.BrokerID, request.BrokerEpoch = n.self.ID, n.BrokerEpoch()
	response, err := n.Ask(n.ctx, request)
	if err != nil {
		return -1, -1, err
	}
	allocated := response.(*kmsg.AllocateProducerIDsResponse)
	if err := kerr.ErrorForCode(allocated.ErrorCode); err != nil {
		return -1, -1, fmt.Errorf("allocating producer ids: %w", err)
	}
	return allocated.ProducerIDStart, allocated.ProducerIDStart + int64(allocated.ProducerIDLen), nil
}
