package controller

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// placer chooses brokers for new replicas. It spreads a partition over racks,
// then a topic over brokers, and gives what does not divide evenly to the
// brokers with the least of the cluster's load.
type placer struct {
	brokers []*load
	byID    map[int32]*load
	// cordoned counts the brokers that are left out.
	cordoned int
	// successions counts, within the topic, the partitions in which the second
	// broker would take over from the first.
	successions map[[2]int32]int
}

// load counts what one broker holds.
type load struct {
	*metadata.Broker
	cluster, topic tally
}

type tally struct{ leaders, replicas int }

// placerFor returns a placer for more replicas of a topic, which is nil if it is new.
func (d *decision) placerFor(topic *metadata.Topic) *placer {
	if d.placer == nil {
		d.placer = newPlacer(d.Image)
	}
	p := d.placer
	clear(p.successions)
	for _, broker := range p.brokers {
		broker.topic = tally{}
	}
	if topic != nil {
		p.count(topic, func(broker *load) *tally { return &broker.topic })
	}
	return p
}

func newPlacer(image *metadata.Image) *placer {
	p := &placer{byID: make(map[int32]*load), successions: make(map[[2]int32]int)}
	for _, broker := range uncordonedBrokers(image) {
		p.byID[broker.ID] = &load{Broker: broker}
		p.brokers = append(p.brokers, p.byID[broker.ID])
	}
	p.cordoned = len(image.Brokers()) - len(p.brokers)
	if len(p.brokers) > 1 {
		for topic := range image.Topics() {
			p.count(topic, func(broker *load) *tally { return &broker.cluster })
		}
	}
	return p
}

func uncordonedBrokers(image *metadata.Image) []*metadata.Broker {
	return slices.DeleteFunc(slices.Clone(image.Brokers()), func(broker *metadata.Broker) bool { return image.Cordoned(broker.ID) })
}

// count adds a topic's replicas to a tally. It counts preferred leaders, since
// that is where leadership returns to.
func (p *placer) count(topic *metadata.Topic, of func(*load) *tally) {
	for _, partition := range topic.Partitions {
		for rank, id := range partition.Replicas {
			if broker := p.byID[id]; broker != nil {
				of(broker).replicas++
				if rank == 0 {
					of(broker).leaders++
				}
			}
		}
	}
}

// place returns the replicas of count new partitions, each led by its first.
func (p *placer) place(count, replicationFactor int) ([][]int32, error) {
	active := slices.DeleteFunc(slices.Clone(p.brokers), func(broker *load) bool { return !broker.Active() })
	if len(active) == 0 {
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor, "every broker is fenced, shutting down or cordoned")
	}
	if replicationFactor > len(p.brokers) {
		besides := ""
		if p.cordoned > 0 {
			besides = fmt.Sprintf(", besides %d cordoned", p.cordoned)
		}
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor,
			"a replication factor of %d needs that many brokers, and the cluster has %d%s", replicationFactor, len(p.brokers), besides)
	}

	// Leaders go first, so that followers can fill the gaps that they leave.
	assignments := make([][]int32, count)
	for i := range assignments {
		leader := slices.MinFunc(active, func(a, b *load) int {
			return cmp.Or(a.topic.leaders-b.topic.leaders, a.cluster.leaders-b.cluster.leaders, a.cluster.replicas-b.cluster.replicas)
		})
		leader.topic.leaders++
		leader.cluster.leaders++
		assignments[i] = leader.join(make([]int32, 0, replicationFactor))
	}
	for i, replicas := range assignments {
		for len(replicas) < replicationFactor {
			replicas = p.follower(replicas).join(replicas)
		}
		p.spreadSuccession(replicas)
		assignments[i] = replicas
	}
	return assignments, nil
}

func (l *load) join(replicas []int32) []int32 {
	l.topic.replicas++
	l.cluster.replicas++
	return append(replicas, l.ID)
}

// follower returns the best broker to add to replicas, or nil if all are in it.
func (p *placer) follower(replicas []int32) (best *load) {
	var bestRank [5]int
	for _, broker := range p.brokers {
		if slices.Contains(replicas, broker.ID) {
			continue
		}
		rank := [...]int{
			p.replicasInRack(replicas, broker.Rack),
			oneIf(!broker.Active()),
			broker.topic.replicas,
			broker.cluster.replicas,
			// Ties go round the ring from the leader, or low ids would win them all.
			oneIf(broker.ID < replicas[0]),
		}
		if best == nil || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = broker, rank
		}
	}
	return best
}

func (p *placer) replicasInRack(replicas []int32, rack string) (count int) {
	for _, id := range replicas {
		count += oneIf(p.byID[id] != nil && p.byID[id].Rack == rack)
	}
	return count
}

// spreadSuccession orders the followers so that a dead broker's partitions do
// not all fall to the same survivor.
func (p *placer) spreadSuccession(replicas []int32) {
	if len(replicas) < 2 {
		return
	}
	leader := replicas[0]
	slices.SortStableFunc(replicas[1:], func(a, b int32) int {
		return p.successions[[2]int32{leader, a}] - p.successions[[2]int32{leader, b}]
	})
	p.successions[[2]int32{leader, replicas[1]}]++
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// checkReplicas says whether a client's list of brokers can hold a partition.
func (d *decision) checkReplicas(replicas []int32) error {
	if len(replicas) == 0 {
		return protocol.Errorf(kerr.InvalidReplicaAssignment, "a partition needs at least one replica")
	}
	for i, id := range replicas {
		if d.Image.Broker(id) == nil {
			return protocol.Errorf(kerr.InvalidReplicaAssignment, "the assignment names broker %d, which is not registered", id)
		}
		if slices.Contains(replicas[:i], id) {
			return protocol.Errorf(kerr.InvalidReplicaAssignment, "the assignment names broker %d twice for one partition", id)
		}
	}
	return nil
}

// checkAssignments says whether new partitions can start where a client put them.
func (d *decision) checkAssignments(assignments [][]int32, replicationFactor int) error {
	for _, replicas := range assignments {
		if err := d.checkReplicas(replicas); err != nil {
			return err
		}
		if len(replicas) != replicationFactor {
			return protocol.Errorf(kerr.InvalidReplicaAssignment,
				"the assignment gives a partition %d replica(s) where the others have %d", len(replicas), replicationFactor)
		}
		if len(d.active(replicas)) == 0 {
			return protocol.Errorf(kerr.InvalidReplicaAssignment, "brokers %v are all fenced or shutting down", replicas)
		}
	}
	return nil
}

func (d *decision) active(brokers []int32) []int32 {
	return filter(brokers, func(id int32) bool { return d.Image.Broker(id).Active() })
}

// newPartitions returns the records that start partitions, numbered from firstIndex.
func (d *decision) newPartitions(topicID protocol.UUID, firstIndex int, assignments [][]int32) []metadata.Record {
	records := make([]metadata.Record, len(assignments))
	for i, replicas := range assignments {
		isr := d.active(replicas)
		records[i] = &metadata.PartitionRecord{
			TopicID:   topicID,
			Index:     int32(firstIndex + i),
			Partition: metadata.Partition{Leader: isr[0], Replicas: slices.Clone(replicas), ISR: isr},
		}
	}
	return records
}
