package node

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
)

// eventsVersion is the cluster version from which every node answers a [peer.EventsRequest].
const eventsVersion metadata.ClusterVersion = 2

func (n *node) newRecorder() *events.Recorder {
	return events.New(events.Options{
		NodeID: n.self.ID, Logger: n.logger, Peers: n.eventPeers, Redact: n.static.RedactReply,
		Load: func() ([]byte, error) { return n.dirs.ReadEvents() },
		Save: func(content []byte) error { return n.dirs.WriteEvents(content) },
	})
}

// eventPeers returns the other nodes. A node that is only a controller has no
// login for the brokers' listener, and so reaches only controllers.
func (n *node) eventPeers() (peers []events.Peer) {
	image := n.cluster.Publisher.Committed()
	add := func(id int32, send func(context.Context, kmsg.Request) (kmsg.Response, error)) {
		fenced := image.Broker(id) != nil && image.Broker(id).Fenced
		peers = append(peers, events.Peer{ID: id, Fenced: fenced, Ask: func(ctx context.Context, question []byte) ([]byte, error) {
			if image.ClusterVersion() < eventsVersion {
				return nil, events.ErrUpgrading
			}
			request := new(peer.EventsRequest)
			request.Question = question
			response, err := send(ctx, request)
			if err != nil {
				return nil, err
			}
			answer := response.(*peer.EventsResponse)
			return answer.Answer, kerr.ErrorForCode(answer.ErrorCode)
		}})
	}
	for _, broker := range image.Brokers() {
		if n.self.Broker && broker.ID != n.self.ID {
			add(broker.ID, func(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
				return n.peers.UnlessSilent(ctx, broker.ID, func(ctx context.Context) (kmsg.Response, error) {
					return n.peers.RequestBrokerOnce(ctx, broker.ID, request)
				})
			})
		}
	}
	for id, address := range n.cluster.Controllers() {
		if image.Voter(id).Removed() {
			continue // the others have copies of its events, and it may be gone for good
		}
		if n.self.ControllerListener != "" && id != n.self.ID && (!n.self.Broker || image.Broker(id) == nil) {
			add(id, func(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
				return n.peers.RequestControllerOnce(ctx, address, request)
			})
		}
	}
	return peers
}

// recordStop is the node's own word of its graceful stop, since there may be no controller to tell.
func (n *node) recordStop() {
	if n.handler.Load() == nil || n.stopRecorded.Swap(true) {
		return
	}
	kind, role := events.BrokerStopped, "broker"
	if !n.self.Broker {
		kind, role = events.ControllerStopped, "controller"
	}
	n.events.Record(events.Event{Kind: kind, Resource: events.Node(role, n.self.ID)})
}

// handOverEventsIfRemoved is for a broker that is unregistered while it runs, and that nobody will ask again.
func (n *node) handOverEventsIfRemoved(change metadata.Change) {
	if change.Brokers && change.Old.Broker(n.self.ID) != nil && change.New.Broker(n.self.ID) == nil {
		n.tasks.Go(n.events.HandOver)
	}
}
