package api

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Upgrade turns a connection to the controller listener over to the cluster's
// own traffic, once it has passed the listener's TLS and SASL.
func init() {
	enter(row{
		key: peer.UpgradeKey, maxVersion: 0, maxBytes: maxFixedRequestBytes, controllersOnly: true,
		private: &private{"Upgrade", func() kmsg.Request { return new(peer.UpgradeRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with(upgrade, refuseUpgrade),
	})
}

func upgrade(c *call, _ *peer.UpgradeRequest) kmsg.Response {
	handler, session, expires := c.Handler, c.Conn.Session, c.Conn.Login.Expires()
	c.TakeOver(func(stream net.Conn) { handler.serveNode(stream, session, expires) })
	return new(peer.UpgradeResponse)
}

// serveNode lets a stream last as long as its login and its right. No request
// passes dispatch any more, so the other node logs in again by connecting anew.
func (h *Handler) serveNode(stream net.Conn, session *auth.Session, expires time.Time) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if !expires.IsZero() {
		ctx, cancel = context.WithDeadline(ctx, expires)
		defer cancel()
	}
	watcher.Go(func() {
		_, err := h.Metadata.Await(ctx, func(*metadata.Image) bool {
			return !h.Guard.Allows(session, kmsg.ACLOperationClusterAction, kmsg.ACLResourceTypeCluster, clusterResource)
		})
		if err == nil {
			h.Logger.Warn().Str("principal", session.Principal).Stringer("address", stream.RemoteAddr()).
				Msg("closed a node's connection, because it no longer has ClusterAction on the cluster")
		}
		if err == nil || errors.Is(err, context.DeadlineExceeded) {
			_ = stream.Close()
		}
	})
	h.Cluster.ServeConn(stream)
}

func refuseUpgrade(_ *peer.UpgradeRequest, err error) kmsg.Response {
	return &peer.UpgradeResponse{ErrorCode: protocol.ErrorCode(err)}
}
