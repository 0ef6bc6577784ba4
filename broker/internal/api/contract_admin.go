package api

import "github.com/klamm/klamm/broker/internal/metadata"

// endpoint returns the address that this client should use for a live broker.
func (c *call) endpoint(broker *metadata.Broker) (host string, port int32, ok bool) {
	panic("unbuilt")
}

// internalTopic returns one of the coordinators' topics, creating it on first
// use and waiting briefly for its leaders.
func (c *call) internalTopic(name string) (*metadata.Topic, error) { panic("unbuilt") }
