package api

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/fault"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Serves reports whether clients can call an API.
func Serves(key kmsg.Key) bool {
	at := place(key)
	return at >= 0 && table[at] != nil && table[at].private == nil
}

// serveWithFaults serves a request as the first rule that chooses it says. The
// nodes' own requests are spared, or a rule meant for consumers would stop replication.
func (c *call) serveWithFaults(r *row, request kmsg.Request) kmsg.Response {
	arrival := fault.Arrival{Request: request, ClientID: c.Header.ClientID, Broker: c.NodeID, Image: c.image, Greeting: r.access.beforeLogin}
	if c.Conn.Listener.Controller || strings.HasPrefix(c.Header.ClientID, peer.ClientIDPrefix) || !c.Faults.Watches(arrival) {
		return r.serve.handle(c, request)
	}
	// Within a session a Fetch names only what has changed, so a rule could neither
	// see its topics nor fail its partitions. The client is made to do without one.
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		const sessionless = -1
		if fetch.SessionEpoch > 0 {
			return refuseFetch(fetch, kerr.FetchSessionIDNotFound)
		}
		fetch.SessionEpoch = sessionless
	}
	rule := c.Faults.Hit(arrival)
	if rule == nil {
		return r.serve.handle(c, request)
	}
	c.describe(c.Logger.Debug(), r).Int("rule", rule.ID).Msg("fault: hit a request")

	var response kmsg.Response
	if err := rule.Failure(); err != nil {
		response = c.failOnRequest(r, request, err)
	} else {
		response = r.serve.handle(c, request)
	}
	if rule.Delay > 0 {
		c.Flush()
	}
	rule.Wait(c)
	if rule.Drop {
		// Replies are matched to requests by their order, so none could follow a missing one.
		c.Hangup(fmt.Errorf("fault rule %d dropped the reply to %s", rule.ID, r.name()))
		return nil
	}
	return response
}

// failOnRequest puts an error where clients look for it.
func (c *call) failOnRequest(r *row, request kmsg.Request, err error) kmsg.Response {
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		switch protocol.ErrorCode(err) {
		case kerr.FetchSessionIDNotFound.Code, kerr.InvalidFetchSessionEpoch.Code, kerr.FetchSessionTopicIDError.Code:
		default:
			return refusedPartitions(fetch, err)
		}
	}
	response := r.serve.refuse(request, err)
	if response == nil {
		// A producer with acks=0 learns of a failure only by losing its connection.
		c.Hangup(err)
	}
	return response
}
