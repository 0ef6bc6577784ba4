package reference

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// changeMetadata is the APIs that Kafka answers before its brokers have applied
// the change.
var changeMetadata = []kmsg.Key{
	kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.CreatePartitions, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs,
	kmsg.CreateACLs, kmsg.DeleteACLs, kmsg.AlterClientQuotas, kmsg.AlterUserSCRAMCredentials,
	kmsg.ElectLeaders, kmsg.AlterPartitionAssignments,
	kmsg.CreateDelegationToken, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken,
}

// settle waits for the effects that trail a reply, so that the next step finds
// the same state however slow the machine is, and learns the ids of new topics.
func (p *play) settle(request kmsg.Request, response kmsg.Response) error {
	if slices.Contains(changeMetadata, kmsg.Key(request.Key())) {
		if err := p.awaitMetadata(); err != nil {
			return err
		}
	}
	switch r := response.(type) {
	case *kmsg.CreateTopicsResponse:
		return p.learnCreatedTopics(r)
	case *kmsg.MetadataResponse:
		p.learnTopics(r)
	case *kmsg.ShareGroupHeartbeatResponse:
		if r.ErrorCode == 0 && r.MemberEpoch > 0 {
			return p.awaitShareState(request.(*kmsg.ShareGroupHeartbeatRequest).GroupID)
		}
	case *kmsg.EndTxnResponse:
		if r.ErrorCode == 0 {
			return p.awaitMarkers(request.(*kmsg.EndTxnRequest).TransactionalID)
		}
	}
	return nil
}

func (p *play) learnCreatedTopics(created *kmsg.CreateTopicsResponse) error {
	lookup := kmsg.NewPtrMetadataRequest()
	for _, topic := range created.Topics {
		if topic.TopicID != [16]byte{} {
			p.names.learnTopic(topic.Topic, topic.TopicID)
		} else if topic.ErrorCode == 0 {
			delete(p.names.topicIDs, topic.Topic)
			lookup.Topics = append(lookup.Topics, kmsg.MetadataRequestTopic{Topic: &topic.Topic})
		}
	}
	if lookup.Topics == nil {
		return nil
	}
	found, err := askAsAdmin[*kmsg.MetadataResponse](p, firstNode, lookup)
	if err == nil {
		p.learnTopics(found)
	}
	return err
}

// learnTopics takes in the ids of topics that the play has not met, such as those
// that Metadata creates. For the others, a different id is a finding.
func (p *play) learnTopics(metadata *kmsg.MetadataResponse) {
	for _, topic := range metadata.Topics {
		if topic.Topic == nil || topic.ErrorCode != 0 || topic.TopicID == [16]byte{} {
			continue
		}
		if _, known := p.names.topicIDs[*topic.Topic]; !known {
			p.names.learnTopic(*topic.Topic, topic.TopicID)
		}
	}
}

// awaitMarkers returns once an ended transaction's markers are in the logs.
func (p *play) awaitMarkers(transactionalID string) error {
	describe := kmsg.NewPtrDescribeTransactionsRequest()
	describe.TransactionalIDs = []string{transactionalID}
	node, err := p.coordinatorOf(describe)
	if err != nil {
		return err
	}
	for wait := p.cluster.newWait(); ; {
		described, err := askAsAdmin[*kmsg.DescribeTransactionsResponse](p, node, describe)
		if err != nil {
			return err
		}
		state := described.TransactionStates[0].State
		if !strings.HasPrefix(state, "Prepare") {
			return nil
		}
		if !wait.again() {
			return fmt.Errorf("the transaction stays in %s", state)
		}
	}
}

// beacon is a topic whose retention.ms the player raises to learn how far each
// broker has come through the metadata log. All plays on a cluster share it.
type beacon struct {
	topic string
	mutex sync.Mutex
	// begun counts the raises, and seen those that every broker has shown.
	begun atomic.Int64
	seen  int64
}

// awaitMetadata returns once every broker has applied every earlier change. That
// takes two raises: a broker shows a batch of changes before it has acted on
// them, but not before it has acted on the batch before.
func (p *play) awaitMetadata() error {
	b := p.cluster.beacon
	if b == nil {
		return nil
	}
	needed := b.begun.Load() + 2
	for {
		b.mutex.Lock()
		var err error
		done := b.seen >= needed
		if !done {
			err = p.raise(b)
		}
		b.mutex.Unlock()
		if done || err != nil {
			return err
		}
	}
}

func (p *play) raise(b *beacon) error {
	level := b.begun.Add(1)
	value := strconv.FormatInt(level, 10)
	alter := kmsg.NewPtrIncrementalAlterConfigsRequest()
	alter.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: b.topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "retention.ms", Value: &value}},
	}}
	altered, err := askAsAdmin[*kmsg.IncrementalAlterConfigsResponse](p, firstNode, alter)
	if err == nil {
		err = kerr.ErrorForCode(altered.Resources[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("changing topic %s: %w", b.topic, err)
	}

	describe := kmsg.NewPtrDescribeConfigsRequest()
	describe.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: b.topic, ConfigNames: []string{"retention.ms"},
	}}
	for node := range p.cluster.nodes {
		for wait := p.cluster.newWait(); ; {
			described, err := askAsAdmin[*kmsg.DescribeConfigsResponse](p, node, describe)
			if err != nil {
				return err
			}
			if configs := described.Resources[0].Configs; len(configs) == 1 && *configs[0].Value == value {
				break
			}
			if !wait.again() {
				return fmt.Errorf("node %d does not catch up with the metadata log", node)
			}
		}
	}
	b.seen = level
	return nil
}
