package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/copier"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

const (
	// peerTimeout bounds a question that a broker answers from memory, and commitTimeout one for which it writes.
	peerTimeout   = 3 * time.Second
	commitTimeout = 15 * time.Second
)

// question is what one broker asks another.
type question struct {
	// Index is that of the asker's image, which the other waits for.
	Index uint64
	// Progress names the mirrors whose partitions are to be reported, with the notes of their followers.
	Progress []protocol.UUID `json:",omitempty"`
	// Offsets names the mirror whose offsets are to be listed.
	Offsets protocol.UUID  `json:",omitzero"`
	Commit  *offsetsCommit `json:",omitempty"`
}

type answer struct {
	Progress []copier.Progress       `json:",omitempty"`
	Notes    map[protocol.UUID]notes `json:",omitempty"`
	Offsets  []groupOffsets          `json:",omitempty"`
	// Left says, by group, why its offsets were not committed, and Failure why some may be if they are sent again.
	Left    map[string]string `json:",omitempty"`
	Failure string            `json:",omitempty"`
}

// Answer serves a [peer.MirrorStateRequest].
func (s *Service) Answer(ctx context.Context, encoded []byte) ([]byte, error) {
	var q question
	if err := json.Unmarshal(encoded, &q); err != nil {
		return nil, protocol.Errorf(kerr.InvalidRequest, "reading a question about mirrors: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	a, err := s.answer(ctx, q)
	if err != nil {
		return nil, err
	}
	return json.Marshal(a)
}

func (s *Service) answer(ctx context.Context, q question) (a answer, err error) {
	if err := s.options.Metadata.Reach(ctx, q.Index); err != nil {
		return a, err
	}
	a.Notes = map[protocol.UUID]notes{}
	for _, id := range q.Progress {
		a.Progress = append(a.Progress, s.copier.Progress(id)...)
		s.mu.Lock()
		if f := s.followers[id]; f != nil {
			a.Notes[id] = *f.notes.Load()
		}
		s.mu.Unlock()
	}
	if !q.Offsets.IsZero() {
		a.Offsets = s.heldOffsets(q.Offsets)
	}
	if q.Commit != nil {
		a.Left, a.Failure = s.storeOffsets(ctx, q.Commit)
	}
	return a, nil
}

func (s *Service) askBroker(ctx context.Context, brokerID int32, q question) (a answer, err error) {
	if brokerID == s.options.NodeID {
		return s.answer(ctx, q)
	}
	request := new(peer.MirrorStateRequest)
	if request.Question, err = json.Marshal(q); err != nil {
		return a, err
	}
	response, err := s.options.Peers.RequestUnlessSilent(ctx, brokerID, request)
	if err == nil {
		answered := response.(*peer.MirrorStateResponse)
		if err = kerr.ErrorForCode(answered.ErrorCode); err == nil {
			err = json.Unmarshal(answered.Answer, &a)
		}
	}
	if err != nil {
		return a, fmt.Errorf("asking broker %d: %w", brokerID, err)
	}
	return a, nil
}

// reports are the answers of all brokers that have given one.
type reports struct {
	progress progress
	notes    map[protocol.UUID]notes
	offsets  offsetsByGroup
}

// gather asks each broker that is in service in an image.
func (s *Service) gather(ctx context.Context, image *metadata.Image, q question) reports {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	q.Index = image.Index()
	answers := make([]answer, len(image.Brokers()))
	var asking sync.WaitGroup
	for i, broker := range image.Brokers() {
		if !broker.Fenced {
			asking.Go(func() { answers[i], _ = s.askBroker(ctx, broker.ID, q) })
		}
	}
	asking.Wait()

	r := reports{progress: progress{}, notes: map[protocol.UUID]notes{}, offsets: offsetsByGroup{}}
	for i, a := range answers {
		for _, p := range a.Progress {
			if partition := image.TopicByID(p.TopicID).Partition(p.Partition); partition != nil &&
				partition.Leader == image.Brokers()[i].ID && partition.LeaderEpoch == p.LeaderEpoch {
				r.progress[partitionID{p.TopicID, p.Partition}] = p
			}
		}
		maps.Copy(r.notes, a.Notes)
		for _, group := range a.Offsets {
			for _, o := range group.Offsets {
				r.offsets.put(group.Group, protocol.TopicPartition{Topic: o.Topic, Partition: o.Partition}, position{o.Offset, string(o.Metadata)})
			}
		}
	}
	return r
}
