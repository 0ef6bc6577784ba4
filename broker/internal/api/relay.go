package api

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Relay serves a request that another broker's HTTP port has taken, with the
// rights of whoever logged in there. The sender needs Alter too: acting as anyone
// is nothing new only to one who can already grant itself any ACL.
func init() {
	enter(row{
		key: peer.RelayKey, maxVersion: 0,
		private: &private{"Relay", func() kmsg.Request { return new(peer.RelayRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction, kmsg.ACLOperationAlter),
		serve:   with((*call).relay, refuseRelay),
	})
}

// relayed lists what only one particular broker can answer.
var relayed = []kmsg.Key{
	kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.DeleteRecords, kmsg.Metadata, kmsg.OffsetCommit, kmsg.OffsetFetch, kmsg.LeaveGroup,
	kmsg.DeleteGroups, kmsg.StreamsGroupHeartbeat, kmsg.ListGroups, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.StreamsGroupDescribe,
	kmsg.ShareGroupDescribe, kmsg.ShareGroupHeartbeat, kmsg.DescribeShareGroupOffsets, kmsg.AlterShareGroupOffsets,
	kmsg.ListTransactions, kmsg.DescribeTransactions, kmsg.DescribeProducers, kmsg.InitProducerID, kmsg.WriteTxnMarkers,
}

// HTTPClientID is the client id of what is asked over HTTP or by a seed file.
const HTTPClientID = "klamm-http"

var httpFormatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(HTTPClientID))

// Perform has a broker's ordinary handler answer a request, at the version that
// it has set, with a session's rights and quotas.
func (h *Handler) Perform(ctx context.Context, session *auth.Session, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	body, err := h.deliver(ctx, session, brokerID, httpFormatter.AppendRequest(nil, request, 0)[4:])
	if err != nil {
		return nil, fmt.Errorf("asking broker %d: %w", brokerID, err)
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(body)
}

func (h *Handler) deliver(ctx context.Context, session *auth.Session, brokerID int32, frame []byte) ([]byte, error) {
	if brokerID == h.NodeID {
		return h.Server.Run(ctx, h, *session, frame)
	}
	response, err := h.Peers.RequestUnlessSilent(ctx, brokerID, &peer.RelayRequest{Principal: session.Principal, Host: session.Host, Frame: frame})
	if err != nil {
		return nil, err
	}
	answer := response.(*peer.RelayResponse)
	if answer.ErrorCode == kerr.ClusterAuthorizationFailed.Code {
		return nil, fmt.Errorf("broker %d needs ClusterAction and Alter on the cluster to pass requests on", h.NodeID)
	}
	return answer.Body, kerr.ErrorForCode(answer.ErrorCode)
}

func (c *call) relay(request *peer.RelayRequest) kmsg.Response {
	var body []byte
	var err error
	if len(request.Frame) < 2 || !slices.Contains(relayed, kmsg.Key(binary.BigEndian.Uint16(request.Frame))) {
		err = protocol.Errorf(kerr.InvalidRequest, "that API is not relayed")
	} else {
		body, err = c.Server.Run(c, c.Handler, auth.Session{Principal: request.Principal, Host: request.Host}, request.Frame)
	}
	if err != nil {
		c.refused(err)
		return refuseRelay(request, err)
	}
	return &peer.RelayResponse{Body: body}
}

func refuseRelay(_ *peer.RelayRequest, err error) kmsg.Response {
	return &peer.RelayResponse{ErrorCode: protocol.ErrorCode(err)}
}
