package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

const (
	// commitBytes bounds one request to a coordinator, in which an offset takes about offsetBytes beside its texts.
	commitBytes = 512 << 10
	offsetBytes = 100
	// parallelCommits is how many groups wait for their replicas at once.
	parallelCommits = 64
)

type offset struct {
	Topic     string
	TopicID   protocol.UUID `json:",omitzero"`
	Partition int32
	Offset    int64
	Metadata  []byte `json:",omitempty"`
}

type groupOffsets struct {
	Group   string
	Offsets []offset
}

// offsetsCommit asks a broker to store offsets for the groups that it coordinates.
type offsetsCommit struct {
	MirrorID protocol.UUID
	// Follower is the broker that follows the source, whose offsets count while a topic is Copying.
	// It is nil for a promotion, whose offsets count while the topic is Paused.
	Follower *int32
	Groups   []groupOffsets
}

// commitOffsets sends changes to their groups' coordinators. It returns why some groups were left, also with an error.
func (s *Service) commitOffsets(ctx context.Context, commit offsetsCommit, changes []groupOffsets) (left map[string]string, failure error) {
	left = map[string]string{}
	if len(changes) == 0 {
		return left, nil
	}
	image, err := s.withOffsetsTopic(ctx)
	if err != nil {
		return left, fmt.Errorf("creating %s: %w", protocol.ConsumerOffsetsTopic, err)
	}
	partitions := image.Topic(protocol.ConsumerOffsetsTopic).Partitions
	byBroker := map[int32][]groupOffsets{}
	for _, change := range changes {
		leader := partitions[coordinator.PartitionFor(change.Group, int32(len(partitions)))].Leader
		byBroker[leader] = append(byBroker[leader], change)
	}
	for brokerID, groups := range byBroker {
		if brokerID == metadata.NoLeader {
			failure = errors.New("some groups have no coordinator")
			continue
		}
		for _, commit.Groups = range inBatches(groups) {
			ctx, cancel := context.WithTimeout(ctx, commitTimeout)
			a, err := s.askBroker(ctx, brokerID, question{Index: image.Index(), Commit: &commit})
			cancel()
			maps.Copy(left, a.Left)
			if a.Failure != "" {
				failure = errors.New(a.Failure)
			}
			if err != nil {
				failure = err
				break
			}
		}
	}
	if failure != nil {
		return left, fmt.Errorf("committing the groups' offsets here: %w", failure)
	}
	return left, nil
}

// inBatches cuts changes into requests of about commitBytes.
func inBatches(groups []groupOffsets) (batches [][]groupOffsets) {
	size := commitBytes
	for _, group := range groups {
		for i, o := range group.Offsets {
			if size >= commitBytes {
				batches, size = append(batches, nil), 0
			}
			batch := &batches[len(batches)-1]
			if i == 0 || len(*batch) == 0 {
				*batch, size = append(*batch, groupOffsets{Group: group.Group}), size+len(group.Group)
			}
			last := &(*batch)[len(*batch)-1]
			last.Offsets, size = append(last.Offsets, o), size+offsetBytes+len(o.Topic)+len(o.Metadata)
		}
	}
	return batches
}

func (s *Service) withOffsetsTopic(ctx context.Context) (*metadata.Image, error) {
	if image := s.image(); image.Topic(protocol.ConsumerOffsetsTopic) != nil {
		return image, nil
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	request.Topics = append(request.Topics, controller.AutomaticTopic(protocol.ConsumerOffsetsTopic, s.options.Settings(), s.image()))
	response, err := s.options.Forwarder.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	if image := s.image(); image.Topic(protocol.ConsumerOffsetsTopic) != nil {
		return image, nil
	}
	return nil, errors.New(*cmp.Or(response.(*kmsg.CreateTopicsResponse).Topics[0].ErrorMessage, new("it has been deleted")))
}

// storeOffsets is a coordinator's part in commitOffsets.
func (s *Service) storeOffsets(ctx context.Context, commit *offsetsCommit) (left map[string]string, failure string) {
	left = map[string]string{}
	var mu sync.Mutex
	var storing errgroup.Group
	storing.SetLimit(parallelCommits)
	for _, group := range commit.Groups {
		storing.Go(func() error {
			partitions := make([]offsets.Partition, len(group.Offsets))
			for i, o := range group.Offsets {
				partitions[i] = offsets.Partition{
					TopicPartition: protocol.TopicPartition{Topic: o.Topic, Partition: o.Partition}, TopicID: o.TopicID, Offset: o.Offset, Metadata: string(o.Metadata),
				}
			}
			err := s.options.Coordinator.CommitMirrored(ctx, group.Group, partitions, func() error { return commit.check(s.image(), group.Offsets) })
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
			case errors.Is(err, errOvertaken):
				// The follower's next round has the topics as they are by then.
				if commit.Follower == nil {
					failure = err.Error()
				}
			case kerr.IsRetriable(err), protocol.ErrorCode(err) == kerr.UnknownServerError.Code, ctx.Err() != nil:
				failure = kerr.TypedErrorForCode(protocol.ErrorCode(err)).Error()
			default:
				left[group.Group] = err.Error()
			}
			return nil
		})
	}
	_ = storing.Wait() // the outcomes are in left and failure
	return left, failure
}

var errOvertaken = errors.New("the mirror has changed since its offsets were read")

// check keeps a follower that has been replaced, or that a promotion has overtaken, from undoing later commits.
func (c *offsetsCommit) check(image *metadata.Image, offsets []offset) error {
	state := metadata.Paused
	if c.Follower != nil {
		if state = metadata.Copying; *c.Follower != image.MirrorFollower(c.MirrorID) {
			return errOvertaken
		}
	}
	for _, o := range offsets {
		topic := image.TopicByID(o.TopicID)
		if topic.Partition(o.Partition) == nil || topic.Name != o.Topic || !topic.ReadOnly() || topic.Mirroring.MirrorID != c.MirrorID || topic.Mirroring.State != state {
			return errOvertaken
		}
	}
	return nil
}

// heldOffsets lists what a mirror has committed for this broker's groups, on topics that are not promoted.
func (s *Service) heldOffsets(mirrorID protocol.UUID) (held []groupOffsets) {
	image := s.image()
	s.options.Coordinator.VisitMirrored(func(group string, at protocol.TopicPartition, entry offsets.Entry) {
		if topic := image.TopicByID(entry.TopicID); topic == nil || !topic.ReadOnly() || topic.Mirroring.MirrorID != mirrorID {
			return
		}
		if len(held) == 0 || held[len(held)-1].Group != group {
			held = append(held, groupOffsets{Group: group})
		}
		last := &held[len(held)-1]
		last.Offsets = append(last.Offsets, offset{Topic: at.Topic, Partition: at.Partition, Offset: entry.Offset, Metadata: []byte(entry.Metadata)})
	})
	return held
}
