package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/protocol"
)

// What ShareFetch and ShareAcknowledge share.

// shareClient is a call as package share sees it.
type shareClient struct{ *call }

// Locate implements sharefetch.Client.
func (s shareClient) Locate(key sharefetch.Key) (*replica.Partition, error) {
	if _, err := s.permittedTopic(kmsg.ACLOperationRead, "", key.TopicID, true); err != nil {
		return nil, err
	}
	return s.Replicas.Lookup(key.TopicID, key.Partition)
}

func (c *call) shareRequest(group, member string, sessionEpoch int32, renewing bool) *sharefetch.Request {
	return &sharefetch.Request{
		Client: shareClient{c}, Conn: c.Conn, Group: group, Member: member,
		Settings: c.Shares.GroupSettings(group), Epoch: sessionEpoch, Renewing: renewing,
	}
}

// shareSessionRefused logs a refusal, unless it only has the client open a new session.
func (c *call) shareSessionRefused(err error) {
	if !errors.Is(err, kerr.ShareSessionNotFound) && !errors.Is(err, kerr.InvalidShareSessionEpoch) {
		c.refused(err)
	}
}

// shareCode returns the code for one partition's error, and a message if the error says more than its code.
func (c *call) shareCode(err error) (code int16, message *string) {
	if bare, ok := errors.AsType[*kerr.Error](err); !ok || bare.Error() != err.Error() {
		message = protocol.ErrorMessage(err)
	}
	return c.partitionCode(err), message
}

// byTopic gathers outcomes by topic, in the order of each topic's first.
func byTopic(outcomes []*sharefetch.Outcome) (topics [][]*sharefetch.Outcome) {
	at := map[protocol.UUID]int{}
	for _, outcome := range outcomes {
		i, seen := at[outcome.TopicID]
		if !seen {
			i, at[outcome.TopicID], topics = len(topics), len(topics), append(topics, nil)
		}
		topics[i] = append(topics[i], outcome)
	}
	return topics
}
