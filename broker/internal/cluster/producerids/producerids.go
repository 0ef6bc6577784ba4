// Package producerids hands out producer ids, from blocks that the active
// controller allocates to a broker.
package producerids

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
)

// Options configure an [Allocator].
type Options struct {
	NodeID      int32
	BrokerEpoch func() int64
	Forwarder   *forwarding.Forwarder
	Tasks       *tasks.Group
}

// Allocator is one broker's supply of ids. Any goroutine may draw from it.
type Allocator struct {
	options Options
	wanted  chan chan<- producerID
}

// producerID is the answer to one call of Next.
type producerID struct {
	id  int64
	err error
}

// Start returns an allocator that asks for its first block when an id is first wanted.
func Start(options Options) *Allocator {
	a := &Allocator{options: options, wanted: make(chan chan<- producerID)}
	options.Tasks.Go(a.supply)
	return a
}

// Next returns an id that the cluster has never given out.
func (a *Allocator) Next(ctx context.Context) (int64, error) {
	ctx, cancel := a.options.Tasks.Bind(ctx)
	defer cancel()
	answer := make(chan producerID, 1)
	select {
	case a.wanted <- answer:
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

// supply hands out the block that the controller gave this broker; a
// restart abandons it. No caller's patience bounds the wait for a block, or a
// controller that is slower than the clients would never get one through.
func (a *Allocator) supply(ctx context.Context) {
	var next, end int64
	for {
		select {
		case answer := <-a.wanted:
			var err error
			if next == end {
				next, end, err = a.allocateBlock(ctx)
			}
			if answer <- (producerID{next, err}); err == nil {
				next++
			}
		case <-ctx.Done():
			return
		}
	}
}

func (a *Allocator) allocateBlock(ctx context.Context) (first, end int64, err error) {
	request := kmsg.NewPtrAllocateProducerIDsRequest()
	request.BrokerID, request.BrokerEpoch = a.options.NodeID, a.options.BrokerEpoch()
	response, err := a.options.Forwarder.Ask(ctx, request)
	if err != nil {
		return -1, -1, err
	}
	allocated := response.(*kmsg.AllocateProducerIDsResponse)
	if err := kerr.ErrorForCode(allocated.ErrorCode); err != nil {
		return -1, -1, fmt.Errorf("allocating producer ids: %w", err)
	}
	return allocated.ProducerIDStart, allocated.ProducerIDStart + int64(allocated.ProducerIDLen), nil
}
