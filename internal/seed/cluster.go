package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/registryclient"
)

// AnyBroker stands for whichever broker is at hand.
const AnyBroker = -1

// Kafka sends a request to a broker, at a version of its own choice.
type Kafka interface {
	Request(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error)
}

// Cluster is what a file is applied to.
type Cluster struct {
	Kafka Kafka
	// Registry is called only for a file that needs schemas.
	Registry func() (*registryclient.Registry, error)
	// Patience is how long to go on after errors that pass, such as a change of leader.
	Patience time.Duration
}

func ask[Response kmsg.Response](ctx context.Context, c Cluster, brokerID int32, request kmsg.Request) (typed Response, err error) {
	response, err := c.Kafka.Request(ctx, brokerID, request)
	if err != nil {
		return typed, err
	}
	return response.(Response), nil
}

// refusal is an error code in the broker's own words.
type refusal struct {
	code    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.code }

func errorOf(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err == nil || message == nil {
		return err
	}
	return refusal{err, cmp.Or(*message, err.Error())}
}

// retry repeats an attempt for as long as its error is one that passes.
func (c Cluster) retry(ctx context.Context, attempt func() error) error {
	deadline := time.Now().Add(c.Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := attempt()
		// A sequence is out of order when another apply has got further.
		passes := kerr.IsRetriable(err) || errors.Is(err, kerr.OutOfOrderSequenceNumber) || errors.Is(err, kerr.DuplicateSequenceNumber)
		if !passes || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// metadata describes a topic, and never creates it.
func (c Cluster) metadata(ctx context.Context, name string) (*kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &name}}, false
	response, err := ask[*kmsg.MetadataResponse](ctx, c, AnyBroker, request)
	if err != nil {
		return nil, err
	}
	topic, err := only(response.Topics)
	if err != nil {
		return nil, err
	}
	return topic, kerr.ErrorForCode(topic.ErrorCode)
}

// only returns the result of a request that asked for one thing.
func only[Result any](results []Result) (*Result, error) {
	if len(results) != 1 {
		return nil, fmt.Errorf("the broker gave %d results for one question", len(results))
	}
	return &results[0], nil
}
