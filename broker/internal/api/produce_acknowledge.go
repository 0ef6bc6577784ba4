package api

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// acknowledge returns the response, and holds it back only if an append must
// still reach the disk or the followers.
func (p *production) acknowledge() kmsg.Response {
	c := p.call
	if p.acks == acksNone {
		p.await(c)
		if p.failure != nil {
			c.CountErrors(&p.response)
			// Nothing else will make a producer that reads no replies refresh its metadata.
			c.Hangup(fmt.Errorf("a write with acks=0 failed: %w", p.failure))
		}
		return nil
	}
	if !p.mayWait() {
		if p.await(c); p.failure != nil {
			p.hintLeaders(c)
		}
		return &p.response
	}
	handler, conn, deadline := c.Handler, c.Conn, time.Now().Add(p.timeout)
	c.Defer(func(ctx context.Context, flush func()) {
		// If the write has committed meanwhile, this reply can share a write with those before it.
		if p.mayWait() {
			flush()
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline)
			defer cancel()
		}
		if p.await(ctx); p.failure != nil {
			p.hintLeaders(&call{Call: &server.Call{Context: ctx, Conn: conn}, Handler: handler, image: handler.Replicas.Image()})
		}
	})
	return &p.response
}

func (p *production) mayWait() bool {
	return slices.ContainsFunc(p.pending, func(write pendingWrite) bool { return write.partition.MayWait(write.written) })
}

func (p *production) await(ctx context.Context) {
	for _, write := range p.pending {
		var err error
		if p.acks == acksAll {
			err = write.partition.AwaitCommit(ctx, write.written)
		} else {
			err = write.partition.Sync(write.written)
		}
		if err != nil {
			p.failure, write.reply.ErrorCode = err, protocol.ErrorCode(err)
		}
	}
}

func (p *production) hintLeaders(c *call) {
	if p.response.Version < 10 {
		return
	}
	var hints leaderHints
	for _, topic := range p.response.Topics {
		for i := range topic.Partitions {
			if reply := &topic.Partitions[i]; reply.ErrorCode == kerr.NotLeaderForPartition.Code {
				reply.CurrentLeader.LeaderID, reply.CurrentLeader.LeaderEpoch = hints.leader(c, topic.Topic, topic.TopicID, reply.Partition)
			}
		}
	}
	p.response.Brokers = hints.brokers
}
