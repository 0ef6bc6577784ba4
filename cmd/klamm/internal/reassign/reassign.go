// Package reassign carries out the plans of package balance, and removes brokers,
// with nothing but Kafka's protocol. It keeps no state: whatever a run that was
// killed has left behind, the next one finds in the cluster. One run at a time may
// work on a cluster.
package reassign

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
)

// Admin is a connection to a cluster.
type Admin struct {
	Client *kgo.Client
	// Timeout bounds each request, and each wait for brokers to show a change. Nothing bounds a copy.
	Timeout time.Duration
	// Note is told of progress, and of what the user should know.
	Note func(format string, args ...any)
}

// ask sends a request to where it belongs.
func ask[Response kmsg.Response](ctx context.Context, a Admin, request kmsg.Request) (Response, error) {
	return askAt[Response](ctx, a, a.Client.Request, request)
}

// askBroker sends a request to one broker.
func askBroker[Response kmsg.Response](ctx context.Context, a Admin, id int32, request kmsg.Request) (Response, error) {
	return askAt[Response](ctx, a, a.Client.Broker(int(id)).RetriableRequest, request)
}

func askAt[Response kmsg.Response](ctx context.Context, a Admin, send func(context.Context, kmsg.Request) (kmsg.Response, error), request kmsg.Request) (none Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	response, err := send(ctx, request)
	if err != nil {
		return none, err
	}
	return response.(Response), nil
}

// refusal returns the error that a response stands for, if any.
func refusal(code int16, message *string) error {
	if message == nil {
		return kerr.ErrorForCode(code)
	}
	return admin.Explained(kerr.ErrorForCode(code), *message)
}

// awaitMetadata waits until each broker that answers shows something of the cluster and of some
// topics, so that no later request meets the old state. It reports false if the timeout comes first.
func (a Admin) awaitMetadata(ctx context.Context, topics []string, shown func(*kmsg.MetadataResponse) bool) (bool, error) {
	brokers, err := a.brokers(ctx)
	if err != nil {
		return false, err
	}
	deadline := time.Now().Add(a.Timeout)
	for _, broker := range brokers {
		for !broker.Down {
			response, err := askBroker[*kmsg.MetadataResponse](ctx, a, broker.ID, metadataRequest(topics))
			if err != nil || shown(response) {
				break
			}
			if time.Now().After(deadline) || !admin.Pause(ctx) {
				return false, ctx.Err()
			}
		}
	}
	return true, ctx.Err()
}

// metadataRequest asks for some topics, and creates none.
func metadataRequest(topics []string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}
