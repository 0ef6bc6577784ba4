package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// brokerPatience bounds the wait for one broker, which may be the one in trouble. One that is silent gets less.
const brokerPatience = 4 * time.Second

// question and answer pass between brokers as JSON. An empty question asks for a survey.
type question struct {
	Probes      []Probe
	RemoveStray string        `json:",omitempty"`
	Logs        *logsQuestion `json:",omitempty"`
}

type answer struct {
	Survey   Survey
	Readings []Reading
	Removal  *removal `json:",omitempty"`
}

// Image returns the metadata that goes with a survey.
func (o *Observer) Image() *metadata.Image { return o.options.Replicas.Image() }

// Survey returns what all the live brokers know.
func (o *Observer) Survey(ctx context.Context) *Survey {
	questions := map[int32]question{o.options.NodeID: {}}
	for _, broker := range o.Image().Brokers() {
		if !broker.Fenced {
			questions[broker.ID] = question{}
		}
	}
	survey, image := o.askAll(ctx, questions).Survey, o.Image()
	o.noteOutages(&survey, image)
	if len(image.Brokers()) > 1 {
		survey.Recalled = o.recall.exchange(&survey, image, o.now())
	}
	slices.Sort(survey.Gaps)
	survey.Gaps = slices.Compact(survey.Gaps)
	return &survey
}

// Probe has each probe answered by its partition's leader, as far as they can be.
func (o *Observer) Probe(ctx context.Context, probes []Probe) []Reading {
	image, questions := o.Image(), map[int32]question{}
	for _, probe := range probes {
		if topic := image.Topic(probe.Topic); topic != nil && int(probe.Partition) < len(topic.Partitions) {
			leader := topic.Partitions[probe.Partition].Leader
			questions[leader] = question{Probes: append(questions[leader].Probes, probe)}
		}
	}
	delete(questions, metadata.NoLeader)
	return o.askAll(ctx, questions).Readings
}

func (o *Observer) askAll(ctx context.Context, questions map[int32]question) (all answer) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for broker, q := range questions {
		asking.Go(func() {
			a, err := o.ask(ctx, broker, q)
			switch {
			case isUnreachable(err):
				a.Survey.Silent, a.Survey.Gaps = []int32{broker}, []string{fmt.Sprintf("broker %d did not answer", broker)}
			case errors.Is(err, context.DeadlineExceeded):
				a.Survey.Gaps = []string{fmt.Sprintf("broker %d did not answer in time", broker)}
			case err != nil:
				a.Survey.Gaps = []string{fmt.Sprintf("broker %d did not answer: %v", broker, err)}
			}
			mu.Lock()
			defer mu.Unlock()
			all.Survey.merge(&a.Survey)
			all.Readings = append(all.Readings, a.Readings...)
		})
	}
	asking.Wait()
	return all
}

// isUnreachable tells a broker that is gone from one that is slow, or that refuses the question.
func isUnreachable(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network && !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, peer.ErrSilent) || errors.Is(err, io.EOF)
}

// ask decodes what clients and other brokers have written, in a goroutine where nothing else would catch a panic.
func (o *Observer) ask(ctx context.Context, broker int32, q question) (a answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			o.complaints.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a bug in the broker failed a survey")
			a, err = answer{}, fmt.Errorf("a bug in broker %d; its log has more", o.options.NodeID)
		}
	}()
	if broker == o.options.NodeID {
		return o.answerUnlessHung(ctx, q), nil
	}
	request := &peer.ObserveRequest{}
	if request.Question, err = json.Marshal(q); err != nil {
		return answer{}, err
	}
	response, err := o.options.Peers.RequestUnlessSilent(ctx, broker, request)
	if err != nil && ctx.Err() == nil && !errors.Is(err, peer.ErrSilent) {
		// A broker whose disk hangs closes its connections, and is the one to hear from.
		response, err = o.options.Peers.RequestUnlessSilent(ctx, broker, request)
	}
	if err != nil {
		return answer{}, err
	}
	observed := response.(*peer.ObserveResponse)
	if err := kerr.ErrorForCode(observed.ErrorCode); err != nil {
		return answer{}, err
	}
	return decodeAnswer(observed.Answer)
}

func decodeAnswer(encoded []byte) (a answer, err error) {
	if err := json.Unmarshal(encoded, &a); err != nil {
		return answer{}, err
	}
	for s := range a.Survey.series() {
		if len(s) == 0 || !slices.IsSortedFunc(s, func(a, b Point) int { return cmp.Compare(b.Age, a.Age) }) {
			return answer{}, errors.New("its answer has a history that is empty or out of order")
		}
	}
	return a, nil
}

// Answer answers another broker's question.
func (o *Observer) Answer(ctx context.Context, encoded []byte) ([]byte, error) {
	var q question
	if err := json.Unmarshal(encoded, &q); err != nil {
		return nil, protocol.Errorf(kerr.InvalidRequest, "reading a broker's question: %s", err.Error())
	}
	return json.Marshal(o.answerUnlessHung(ctx, q))
}

func (o *Observer) answer(ctx context.Context, q question) answer {
	// The asker's patience must outlast this broker's own waits.
	ctx, cancel := context.WithTimeout(ctx, brokerPatience/2)
	defer cancel()
	if q.RemoveStray != "" {
		return answer{Removal: o.removeStray(q.RemoveStray)}
	}
	if q.Logs != nil {
		return answer{Survey: o.surveyLogs(q.Logs.Topic)}
	}
	if len(q.Probes) > 0 {
		return answer{Readings: o.read(ctx, q.Probes)}
	}
	return answer{Survey: *o.Local(ctx)}
}
