package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Upgrade turns a connection to the controller listener over to the cluster's
// own traffic, once it has passed the listener's TLS and SASL. Its key is not
// Kafka's, so it stays out of the table and is never advertised.
var upgradeRow = row{
	key:    peer.UpgradeKey,
	access: onCluster(kmsg.ACLOperationClusterAction),
	serve:  with(upgrade, refuseUpgrade),
}

func upgrade(c *call, _ *peer.UpgradeRequest) kmsg.Response {
	c.TakeOver(c.Cluster.ServeConn)
	return new(peer.UpgradeResponse)
}

func refuseUpgrade(_ *peer.UpgradeRequest, err error) kmsg.Response {
	return &peer.UpgradeResponse{ErrorCode: protocol.ErrorCode(err)}
}
