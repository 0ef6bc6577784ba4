package replica

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const registeredEpoch = 7

// scripted is broker 1's replica of t-0 on a simulated clock. The test plays
// the controller and brokers 2 and 3, each in a rack of its own.
type scripted struct {
	*testing.T
	*Partition
	set       *Set
	options   Options
	image     *metadata.Image
	topicID   protocol.UUID
	state     metadata.Partition
	proposals chan *kmsg.AlterPartitionRequest
	answers   chan *kerr.Error
	failed    chan int32
	diskWork  atomic.Int32
	cutOff    bool
	onCatchUp func()
	// release ends a hang of the disk.
	release func()
}

func script(t *testing.T, play func(*scripted)) {
	synctest.Test(t, func(t *testing.T) {
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{"min.insync.replicas": "2"}})
		require.NoError(t, err)
		s := &scripted{
			T: t, topicID: protocol.NewUUID(), state: metadata.Partition{Replicas: []int32{1, 2, 3}},
			proposals: make(chan *kmsg.AlterPartitionRequest, 1), answers: make(chan *kerr.Error), failed: make(chan int32, 1),
			release: func() {},
		}
		peers, err := peer.NewDialer(peer.Options{
			Settings: settings,
			Image:    metadata.Empty,
			Dial:     func(context.Context, string) (net.Conn, error) { return nil, errors.New("unreachable") },
		})
		require.NoError(t, err)
		s.options = Options{
			NodeID: 1, Settings: func() *config.Settings { return settings }, Dirs: []string{t.TempDir()},
			NoSync: true, Controller: s, Peers: peers, Logger: zerolog.Nop(),
		}
		s.open()
		defer func() {
			s.release()
			_ = s.set.Close()
		}()

		s.image = metadata.Empty()
		records := []metadata.Record{&metadata.TopicRecord{Name: "t", ID: s.topicID}}
		for id, rack := range map[int32]string{1: "one", 2: "two", 3: "three"} {
			records = append(records, &metadata.BrokerRecord{Broker: metadata.Broker{ID: id, Epoch: registeredEpoch, Rack: rack}})
		}
		s.state.Leader, s.state.ISR = 1, s.state.Replicas
		s.apply(append(records, &metadata.PartitionRecord{TopicID: s.topicID, Partition: s.state})...)
		play(s)
	})
}

func (s *scripted) open() {
	var err error
	s.set, err = Open(s.options)
	require.NoError(s, err)
}

// restart closes the set, lets meanwhile happen, and opens it on the latest metadata.
func (s *scripted) restart(meanwhile func()) {
	require.NoError(s, s.set.Close())
	meanwhile()
	s.open()
	s.set.Apply(metadata.Diff(metadata.Empty(), s.image))
	require.NoError(s, s.set.AwaitRecovery(s.Context()))
	s.Partition = s.set.Partition(protocol.TopicPartition{Topic: "t"})
}

func (s *scripted) apply(records ...metadata.Record) {
	change, err := s.image.Apply(s.image.Index()+1, records)
	require.NoError(s, err)
	s.image = change.New
	s.set.Apply(change)
	s.Partition = s.set.Partition(protocol.TopicPartition{Topic: "t"})
}

func (s *scripted) commit(leader int32, isr ...int32) {
	if leader != s.state.Leader {
		s.state.LeaderEpoch++
	}
	s.state.Leader, s.state.ISR, s.state.PartitionEpoch = leader, isr, s.state.PartitionEpoch+1
	s.apply(&metadata.PartitionRecord{TopicID: s.topicID, Partition: s.state})
}

func (s *scripted) BrokerEpoch() int64 { return registeredEpoch }

func (s *scripted) Image() *metadata.Image { return s.image }

func (s *scripted) CatchUp() <-chan struct{} {
	if s.onCatchUp != nil {
		s.onCatchUp()
	}
	caughtUp := make(chan struct{})
	if !s.cutOff {
		close(caughtUp)
	}
	return caughtUp
}

func (s *scripted) ReplicaFailed(_ protocol.UUID, partition int32) { s.failed <- partition }

func (s *scripted) WatchDisk() (done func()) {
	s.diskWork.Add(1)
	return func() { s.diskWork.Add(-1) }
}

func (s *scripted) Ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	select {
	case s.proposals <- request.(*kmsg.AlterPartitionRequest):
	default:
	}
	select {
	case answer := <-s.answers:
		partitions := []kmsg.AlterPartitionResponseTopicPartition{{ErrorCode: answer.Code}}
		return &kmsg.AlterPartitionResponse{Topics: []kmsg.AlterPartitionResponseTopic{{TopidID: s.topicID, Partitions: partitions}}}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// proposed waits for the next proposal, and returns its members.
func (s *scripted) proposed() (isr []int32) {
	for _, member := range (<-s.proposals).Topics[0].Partitions[0].NewEpochISR {
		require.EqualValues(s, registeredEpoch, member.BrokerEpoch)
		isr = append(isr, member.BrokerID)
	}
	return isr
}

func oneRecord() protocol.Batch {
	var builder protocol.Builder
	builder.Add(protocol.Record{Value: []byte("value")})
	return builder.Finish()
}

func (s *scripted) write() Written {
	written, err := s.Append(Write{Batch: oneRecord(), LeaderEpoch: AnyEpoch})
	require.NoError(s, err)
	return written
}

func (s *scripted) fetchAs(follower int32, offset int64, lastEpoch int32) Fetched {
	fetched, err := s.Fetch(s.Context(), Fetch{
		Read: storage.Read{Offset: offset, Bound: storage.ToEnd}, LeaderEpoch: s.state.LeaderEpoch, LastEpoch: lastEpoch,
		Follower: rules.Member{ID: follower, BrokerEpoch: registeredEpoch},
	})
	require.NoError(s, err)
	return fetched
}

func (s *scripted) offsets() storage.Offsets { return s.Status().Offsets }
