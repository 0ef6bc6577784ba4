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
// rights of whoever logged in there. It is Klamm's own, and is never advertised.
var relayRow row

// Its handler dispatches in turn, so the row cannot be its variable's initializer.
func init() {
	relayRow = row{key: peer.RelayKey, access: onCluster(kmsg.ACLOperationClusterAction), serve: with((*call).relay, refuseRelay)}
}

// relayed lists what only one particular broker can answer.
var relayed = []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetCommit, kmsg.LeaveGroup, kmsg.ShareGroupHeartbeat, kmsg.AlterShareGroupOffsets}

var httpFormatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("klamm-http"))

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
	response, err := h.Peers.Request(ctx, brokerID, &peer.RelayRequest{Principal: session.Principal, Host: session.Host, Frame: frame})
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
	switch {
	// Acting as anyone is nothing new only to one who can already grant itself any ACL.
	case !c.mayCluster(kmsg.ACLOperationAlter):
		err = protocol.Errorf(kerr.ClusterAuthorizationFailed, "%s may not act for others", c.Conn.Session.Principal)
	case len(request.Frame) < 2 || !slices.Contains(relayed, kmsg.Key(binary.BigEndian.Uint16(request.Frame))):
		err = protocol.Errorf(kerr.InvalidRequest, "that API is not relayed")
	default:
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
