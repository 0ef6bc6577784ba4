package api

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// Events gives another node the events that this one has, or takes over that node's.
func init() {
	enter(row{
		key: peer.EventsKey, maxVersion: 0, onControllers: true,
		private: &private{"Events", func() kmsg.Request { return new(peer.EventsRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).answerEvents, refuseEvents),
	})
}

func (c *call) answerEvents(request *peer.EventsRequest) kmsg.Response {
	answer, err := c.Events.Answer(request.Question)
	if err != nil {
		return refuseEvents(request, err)
	}
	return &peer.EventsResponse{ObserveResponse: peer.ObserveResponse{Answer: answer}}
}

func refuseEvents(_ *peer.EventsRequest, err error) kmsg.Response {
	return &peer.EventsResponse{ObserveResponse: peer.ObserveResponse{ErrorCode: protocol.ErrorCode(err)}}
}

// What the controller decides, it records. The rest of this file is for the changes that a broker makes itself.

func (c *call) actor() events.Actor {
	return events.Actor{
		Principal: c.Conn.Session.Principal, Address: c.Conn.Session.Host, ClientID: c.Header.ClientID, API: table[place(kmsg.Key(c.Header.Key))].name(),
	}
}

// Value implements context.Context, so that whatever a handler asks of the controller carries its client's name.
func (c *call) Value(key any) any {
	if key == (events.ActorKey{}) {
		return c.actor()
	}
	return c.Call.Value(key)
}

func (c *call) record(kind events.Kind, resource string, details events.Details) {
	c.Events.Record(events.Event{Kind: kind, Resource: resource, Actor: c.actor(), Details: details})
}

// recordPartitions records a change to some partitions, if there are any.
func (c *call) recordPartitions(kind events.Kind, resource string, changed *events.Listing) {
	if changed.Len() > 0 {
		c.record(kind, resource, changed.Details())
	}
}

// resetRecorder returns what records a commit once it has its outcome, which may be after
// the call has ended. It is nil for a member's commit.
//
// A consumer that assigns its own partitions sends the very request that a reset does. So a
// commit counts as a reset only if it goes back, or comes from a tool that does not consume.
func (c *call) resetRecorder(commit *offsets.Commit) func(err error) {
	if !commit.NamesNoMember() {
		return nil
	}
	recorder, partitions := c.Events, commit.Partitions
	event := events.Event{Kind: events.OffsetsCommitted, Resource: "group:" + commit.Group, Actor: c.actor()}
	if isAdminTool(c.Header.ClientID) {
		event.Kind = events.OffsetsReset
	}
	return func(err error) {
		var changed events.Listing
		for _, p := range partitions {
			switch {
			case p.Err != nil, p.Offset == p.Previous:
			case p.Previous < 0:
				changed.Add(p.Topic, p.Partition, p.Offset)
			default:
				changed.Add(p.Topic, p.Partition, fmt.Sprint(p.Previous, " -> ", p.Offset))
				if p.Offset < p.Previous {
					event.Kind = events.OffsetsReset
				}
			}
		}
		if event.Details = changed.Details(); err == nil && changed.Len() > 0 {
			recorder.Record(event)
		}
	}
}

// isAdminTool knows the default client ids of Klamm's tools and of Java's admin client.
func isAdminTool(clientID string) bool {
	return clientID == "klamm" || clientID == HTTPClientID || strings.HasPrefix(clientID, "adminclient-")
}

// recordEvictions records the members that somebody else has removed. A member that leaves
// by itself gives its member id, and comes under the client id with which it joined.
func (c *call) recordEvictions(group string, leaving []kmsg.LeaveGroupRequestMember, outcomes []error, clientIDs map[string]string) {
	var evicted []string
	for i, leaver := range leaving {
		switch clientID, joined := clientIDs[leaver.MemberID]; {
		case outcomes[i] != nil:
		case leaver.MemberID == "" && leaver.InstanceID != nil:
			evicted = append(evicted, *leaver.InstanceID)
		case joined && clientID != c.Header.ClientID:
			evicted = append(evicted, leaver.MemberID)
		}
	}
	if len(evicted) > 0 {
		c.record(events.MemberEvicted, "group:"+group, events.Details{"members": strings.Join(evicted, " ")})
	}
}

// recordMarkers records the markers of an operator. Those of a coordinator carry its
// tag or, if it is of the first release, come while the cluster is at version 1.
func (c *call) recordMarkers(markers txn.Markers, tag peer.MarkerTag, outcomes []error) {
	if tag.LeaderEpochs != nil || c.image.ClusterVersion() == 1 && strings.HasPrefix(c.Header.ClientID, peer.ClientIDPrefix) {
		return
	}
	kind := events.TransactionAborted
	if markers.Commit {
		kind = events.TransactionCommitted
	}
	for i, name := range markers.Partitions {
		if outcomes[i] == nil {
			c.record(kind, "topic:"+name.Topic, events.Details{
				"partition": strconv.Itoa(int(name.Partition)), "producer": strconv.FormatInt(markers.ProducerID, 10), "reason": "a client has written its marker",
			})
		}
	}
}
