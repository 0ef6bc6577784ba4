package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// producerIDs is what is left of the block that the controller gave this
// broker. A restart abandons it.
type producerIDs struct {
	// turn guards the block, and unlike a mutex can be waited for with a context.
	turn      chan struct{}
	next, end int64
}

// NextProducerID returns an id that the cluster has never given out.
func (n *Node) NextProducerID(ctx context.Context) (int64, error) {
	block := &n.producerIDs
	select {
	case block.turn <- struct{}{}:
		defer func() { <-block.turn }()
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	}
	if block.next == block.end {
		request := kmsg.NewPtrAllocateProducerIDsRequest()
		request.BrokerID, request.BrokerEpoch = n.self.ID, n.BrokerEpoch()
		response, err := n.Ask(ctx, request)
		if err != nil {
			return -1, err
		}
		allocated := response.(*kmsg.AllocateProducerIDsResponse)
		if err := kerr.ErrorForCode(allocated.ErrorCode); err != nil {
			return -1, fmt.Errorf("allocating producer ids: %w", err)
		}
		block.next, block.end = allocated.ProducerIDStart, allocated.ProducerIDStart+int64(allocated.ProducerIDLen)
	}
	block.next++
	return block.next - 1, nil
}
