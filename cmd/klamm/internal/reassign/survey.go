package reassign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/balance"
	"github.com/klamm/klamm/internal/bytesize"
	"github.com/klamm/klamm/protocol"
)

// Broker is a registered broker.
type Broker struct {
	ID            int32
	Address, Rack string
	// Down says that it is fenced, and Cordoned that all its directories are.
	Down, Cordoned bool
	// FreeBytes is the space left in its directories, or nil if it has not said.
	FreeBytes *int64
}

// Survey is what a cluster says of itself.
type Survey struct {
	// Brokers are in order of id.
	Brokers []Broker
	Cluster balance.Cluster
	// UnderWay has the reassignments that have begun.
	UnderWay []balance.Move
	// Unmeasured says which brokers have not given the size of their logs.
	Unmeasured error
	// undescribed names a topic that has logs and is not in the metadata, if there is one.
	undescribed string
}

// Broker returns a registered broker, or nil.
func (s Survey) Broker(id int32) *Broker {
	if at := slices.IndexFunc(s.Brokers, func(b Broker) bool { return b.ID == id }); at >= 0 {
		return &s.Brokers[at]
	}
	return nil
}

func (s Survey) isUp(id int32) bool {
	broker := s.Broker(id)
	return broker != nil && !broker.Down
}

// Describe surveys the cluster as it is now, which needs no controller. It leaves out UnderWay.
func (a Admin) Describe(ctx context.Context) (s Survey, err error) {
	if s.Brokers, err = a.brokers(ctx); err != nil {
		return s, err
	}
	sizes, topics := a.measure(ctx, &s), map[string]bool{}
	metadata, err := ask[*kmsg.MetadataResponse](ctx, a, kmsg.NewPtrMetadataRequest())
	if err != nil {
		return s, err
	}
	for name, p := range partitionsIn(metadata) {
		topics[name.Topic] = true
		s.Cluster.Partitions = append(s.Cluster.Partitions, balance.Partition{TopicPartition: name, Replicas: p.Replicas, Leader: p.Leader, ISR: p.ISR, Bytes: sizes[name]})
	}
	slices.SortFunc(s.Cluster.Partitions, func(a, b balance.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	for name := range sizes {
		if !topics[name.Topic] {
			s.undescribed = name.Topic
		}
	}
	for _, b := range s.Brokers {
		s.Cluster.Brokers = append(s.Cluster.Brokers, balance.Broker{ID: b.ID, Rack: b.Rack, Closed: b.Down || b.Cordoned})
	}
	return s, nil
}

// Survey describes the cluster as it will be once the reassignments under way have ended.
func (a Admin) Survey(ctx context.Context) (Survey, error) {
	// In this order, a reassignment that ends in between still shows its target.
	underWay, err := a.underWay(ctx)
	if err != nil {
		return Survey{}, err
	}
	s, err := a.Describe(ctx)
	for i, p := range s.Cluster.Partitions {
		if move, found := underWay[p.TopicPartition]; found {
			move.Bytes = p.Bytes
			s.UnderWay, s.Cluster.Partitions[i] = append(s.UnderWay, move), afterMove(p, move)
		}
	}
	return s, cmp.Or(err, s.Unmeasured)
}

func afterMove(p balance.Partition, move balance.Move) balance.Partition {
	p.Replicas, p.ISR = move.To, slices.Concat(p.ISR, move.Added())
	if p.Leader >= 0 && len(move.To) > 0 && !slices.Contains(move.To, p.Leader) {
		p.Leader = move.To[0]
	}
	return p
}

func (a Admin) brokers(ctx context.Context) (brokers []Broker, err error) {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	response, err := ask[*kmsg.DescribeClusterResponse](ctx, a, request)
	if err != nil {
		return nil, err
	}
	for _, b := range response.Brokers {
		brokers = append(brokers, Broker{
			ID: b.NodeID, Address: net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))), Rack: *cmp.Or(b.Rack, new("")), Down: b.IsFenced,
		})
	}
	slices.SortFunc(brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers, refusal(response.ErrorCode, response.ErrorMessage)
}

// measure fills in what the brokers say of their directories, and returns the size of each partition's largest replica.
func (a Admin) measure(ctx context.Context, s *Survey) map[protocol.TopicPartition]int64 {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	sizes := map[protocol.TopicPartition]int64{}
	for i := range s.Brokers {
		broker := &s.Brokers[i]
		if broker.Down {
			continue
		}
		dirs, err := kadm.NewClient(a.Client).DescribeBrokerLogDirs(ctx, broker.ID, nil)
		if err != nil {
			s.Unmeasured = errors.Join(s.Unmeasured, fmt.Errorf("measuring the logs of broker %d: %w", broker.ID, err))
			continue
		}
		broker.Cordoned = len(dirs) > 0
		for _, dir := range dirs {
			broker.Cordoned = broker.Cordoned && (dir.IsCordoned || dir.Err != nil)
			if dir.Err == nil && dir.TotalBytes > 0 {
				broker.FreeBytes = new(*cmp.Or(broker.FreeBytes, new(int64)) + dir.UsableBytes)
			}
		}
		dirs.EachPartition(func(log kadm.DescribedLogDirPartition) {
			name := protocol.TopicPartition{Topic: log.Topic, Partition: log.Partition}
			sizes[name] = max(sizes[name], log.Size)
		})
	}
	return sizes
}

func (a Admin) underWay(ctx context.Context) (map[protocol.TopicPartition]balance.Move, error) {
	response, err := ask[*kmsg.ListPartitionReassignmentsResponse](ctx, a, kmsg.NewPtrListPartitionReassignmentsRequest())
	if err == nil {
		err = refusal(response.ErrorCode, response.ErrorMessage)
	}
	if err != nil {
		return nil, fmt.Errorf("listing reassignments: %w", err)
	}
	moves := map[protocol.TopicPartition]balance.Move{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			name := protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			moves[name] = balance.Move{TopicPartition: name, From: without(p.Replicas, p.AddingReplicas), To: without(p.Replicas, p.RemovingReplicas)}
		}
	}
	return moves, nil
}

func without(brokers, unwanted []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(brokers), func(id int32) bool { return slices.Contains(unwanted, id) })
}

func partitionsIn(metadata *kmsg.MetadataResponse) iter.Seq2[protocol.TopicPartition, kmsg.MetadataResponseTopicPartition] {
	return func(yield func(protocol.TopicPartition, kmsg.MetadataResponseTopicPartition) bool) {
		for _, topic := range metadata.Topics {
			for _, p := range topic.Partitions {
				if topic.Topic != nil && !yield(protocol.TopicPartition{Topic: *topic.Topic, Partition: p.Partition}, p) {
					return
				}
			}
		}
	}
}

// Balance returns the plan that evens out the cluster. It refuses while replicas
// are on a broker that is down, whose return would call for another plan.
func (s Survey) Balance() (balance.Plan, error) {
	plan := balance.Even(s.Cluster)
	for _, id := range slices.Sorted(maps.Keys(plan.Before)) {
		if replicas := plan.Before[id].Replicas; replicas > 0 && !s.isUp(id) {
			return plan, fmt.Errorf("broker %d is down, and holds %d replicas\nstart it, or if it is gone for good, run klamm brokers decommission %[1]d", id, replicas)
		}
	}
	return plan, s.checkRoom(plan)
}

func (s Survey) checkRoom(plan balance.Plan) error {
	for _, b := range s.Brokers {
		if growth := plan.After[b.ID].Bytes - plan.Before[b.ID].Bytes; b.FreeBytes != nil && growth > *b.FreeBytes {
			return fmt.Errorf("broker %d would gain %s, and has only %s free", b.ID, bytesize.Format(growth), bytesize.Format(*b.FreeBytes))
		}
	}
	return nil
}
