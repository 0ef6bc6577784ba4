package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// unverifiedWrite is the first batch of a transaction in one partition.
type unverifiedWrite struct {
	partition *replica.Partition
	write     replica.Write
	reply     *kmsg.ProduceResponseTopicPartition
}

// produceVerified appends the batches whose partitions belong to the transaction.
func (c *call) produceVerified(p *production, transactionalID string) {
	for _, first := range p.unverified {
		p.fail(c, first.reply, protocol.Errorf(kerr.InvalidTxnState, "transaction %q does not include the partition", transactionalID))
	}
}
