package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

// AnyBroker stands for whichever broker answers.
const AnyBroker int32 = -1

// Cluster is what a backup talks to. Its methods are called from several goroutines.
type Cluster interface {
	// Ask decodes a broker's answer into answer.
	Ask(ctx context.Context, broker int32, question wire.Question, answer any) error
	Fetch(ctx context.Context, broker int32, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error)
}

// ClientOptions are those that the client of [Over] needs: a batch or a catalog can be larger than its default limit.
func ClientOptions() []kgo.Opt { return []kgo.Opt{kgo.BrokerMaxReadBytes(1 << 30)} }

// Over returns the cluster that a client reaches.
func Over(client *kgo.Client) Cluster { return clientCluster{client} }

type clientCluster struct{ client *kgo.Client }

const askTimeout = 15 * time.Second

func (c clientCluster) Ask(ctx context.Context, broker int32, question wire.Question, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var to kmsg.Requestor = c.client
	if broker != AnyBroker {
		to = c.client.Broker(int(broker))
	} else if _, err := c.client.Request(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}); err != nil {
		// This is how the client learns of brokers that have come or moved.
		return err
	}
	encoded, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrDescribeClusterRequest()
	wire.Set(&request.UnknownTags, encoded)
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	if response.ErrorCode != 0 && response.ErrorMessage != nil {
		return protocol.Errorf(kerr.TypedErrorForCode(response.ErrorCode), "%s", *response.ErrorMessage)
	} else if response.ErrorCode != 0 {
		return kerr.ErrorForCode(response.ErrorCode)
	}
	encoded, answered := wire.Get(&response.UnknownTags)
	if !answered {
		return permanent{errors.New("a broker is not Klamm, or is of a release from before backups")}
	}
	if err := json.Unmarshal(encoded, answer); err != nil {
		return permanent{fmt.Errorf("reading a broker's answer: %w", err)}
	}
	return nil
}

func (c clientCluster) Fetch(ctx context.Context, broker int32, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	return request.RequestWith(ctx, c.client.Broker(int(broker)))
}
