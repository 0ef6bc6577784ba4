package seeding

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/registry/rest"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/seed"
)

// client reaches the ordinary handlers with no socket, and so needs no listener, certificate or login.
type client struct{ brokers func() []*api.Handler }

func ownSession() *auth.Session { return &auth.Session{Principal: auth.Owner, Host: "127.0.0.1"} }

func (c client) any() (*api.Handler, error) {
	if brokers := c.brokers(); len(brokers) > 0 {
		return brokers[0], nil
	}
	return nil, errors.New("no broker of this process is running")
}

// preferring returns the broker with an id if it is in this process, and otherwise any that is.
func (c client) preferring(id int32) (*api.Handler, error) {
	for _, broker := range c.brokers() {
		if broker.NodeID == id {
			return broker, nil
		}
	}
	return c.any()
}

// Request implements seed.Kafka.
func (c client) Request(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	broker, err := c.preferring(brokerID)
	if err != nil {
		return nil, err
	}
	if brokerID == seed.AnyBroker {
		brokerID = broker.NodeID
	}
	request.SetVersion(api.MaxVersion(kmsg.Key(request.Key())))
	return broker.Perform(ctx, ownSession(), brokerID, request)
}

func (c client) registry() (*registryclient.Registry, error) {
	registry, err := rest.LocalClient(func(ctx context.Context) (rest.Call, error) {
		broker, err := c.any()
		if err != nil {
			return rest.Call{}, err
		}
		actor := events.Actor{Principal: auth.Owner, Address: ownSession().Host, ClientID: api.HTTPClientID, API: "registry"}
		return rest.Call{Context: events.WithActor(ctx, actor), Registry: broker.Registry, Session: ownSession()}, nil
	})
	return registryclient.New(registry), err
}
