package replica

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
)

const (
	// alterPartitionVersion is the first that carries each member's broker epoch.
	alterPartitionVersion = 3
	proposalTimeout       = 10 * time.Second
	maxProposalBackoff    = 500 * time.Millisecond
	// maxProposalsPerRequest keeps the controller's decision to one modest Raft entry.
	maxProposalsPerRequest = 2000
)

// proposer carries the leaders' changes of ISR to the controller, all that are
// waiting in one AlterPartition, and one request at a time.
type proposer struct {
	set  *Set
	wake chan struct{}

	mu    sync.Mutex
	queue []proposed
}

type proposed struct {
	partition *Partition
	*rules.Proposal
}

// submit is called under the partition's lock.
func (p *proposer) submit(partition *Partition, proposal *rules.Proposal) {
	p.mu.Lock()
	p.queue = append(p.queue, proposed{partition, proposal})
	p.mu.Unlock()
	signal(p.wake).send()
}

func (p *proposer) run() {
	var (
		open    []proposed
		delay   backoff
		stopped = p.set.running.Done()
	)
	for {
		p.mu.Lock()
		open, p.queue = append(open, p.queue...), nil
		p.mu.Unlock()
		// A success shows up here too, as metadata that has settled the proposal.
		open = slices.DeleteFunc(open, func(o proposed) bool { return !o.partition.awaits(o.Proposal) })

		switch {
		case len(open) == 0:
			select {
			case <-p.wake:
			case <-stopped:
				return
			}
		case p.send(open[:min(len(open), maxProposalsPerRequest)]):
			delay.reset()
		case !sleep(stopped, delay.next(maxProposalBackoff)):
			return
		}
	}
}

// send reports whether every proposal was accepted, and has been seen to be.
func (p *proposer) send(proposals []proposed) (accepted bool) {
	ctx, cancel := context.WithTimeout(p.set.running, proposalTimeout)
	defer cancel()
	answer, err := p.set.options.Controller.Ask(ctx, p.request(proposals))
	response, _ := answer.(*kmsg.AlterPartitionResponse)
	if err == nil && response != nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil || response == nil {
		p.set.options.Logger.Debug().Err(err).Int("partitions", len(proposals)).Msg("no answer to a change of ISR; asking again")
		return false
	}

	codes := make(map[partitionKey]int16, len(proposals))
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			codes[partitionKey{topic.TopidID, partition.Partition}] = partition.ErrorCode
		}
	}
	accepted = true
	for _, proposal := range proposals {
		partition := proposal.partition
		code := codes[keyOf(partition.id)]
		if code == kerr.IneligibleReplica.Code || code == kerr.OperationNotAttempted.Code {
			partition.withdraw(proposal.Proposal)
		}
		if code != 0 || partition.awaits(proposal.Proposal) {
			accepted = false
		} else {
			p.set.options.Logger.Debug().Stringer("partition", partition.id.TopicPartition).
				Ints32("isr", partition.role.Load().state.ISR).Msg("ISR changed")
		}
	}
	return accepted
}

func (p *proposer) request(proposals []proposed) *kmsg.AlterPartitionRequest {
	request := kmsg.NewPtrAlterPartitionRequest()
	request.Version = alterPartitionVersion
	request.BrokerID, request.BrokerEpoch = p.set.options.NodeID, p.set.options.Controller.BrokerEpoch()

	topics := make(map[protocol.UUID]int)
	for _, proposal := range proposals {
		id := proposal.partition.id
		at, ok := topics[id.TopicID]
		if !ok {
			at, topics[id.TopicID] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.AlterPartitionRequestTopic{TopicID: id.TopicID})
		}
		change := kmsg.NewAlterPartitionRequestTopicPartition()
		change.Partition, change.LeaderEpoch, change.PartitionEpoch = id.Partition, proposal.LeaderEpoch, proposal.PartitionEpoch
		members := proposal.Followers
		if !proposal.Resigns {
			members = append([]rules.Member{{ID: request.BrokerID, BrokerEpoch: request.BrokerEpoch}}, members...)
		}
		for _, member := range members {
			change.NewEpochISR = append(change.NewEpochISR,
				kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: member.ID, BrokerEpoch: member.BrokerEpoch})
		}
		request.Topics[at].Partitions = append(request.Topics[at].Partitions, change)
	}
	return request
}

func (p *Partition) awaits(proposal *rules.Proposal) bool {
	if p.checkHang() != nil {
		return p.role.Load().leading && p.role.Load().state.PartitionEpoch == proposal.PartitionEpoch
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.leader != nil && p.leader.Awaits(proposal)
}

func (p *Partition) withdraw(proposal *rules.Proposal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader != nil && p.act(p.role.Load().log, p.leader.Refused(proposal, time.Now())) {
		p.watchers.notify()
	}
}
