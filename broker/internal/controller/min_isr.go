package controller

import (
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// Eligible leader replicas are safe only if the controller and every leader mean
// the same min.insync.replicas, so it cannot be left to each node's own file. The
// first value that any node brings is stored for the whole cluster, before that
// node acts on it. Until then they all use [metadata.Partition.DefaultMinISR].

// StaticMinISR returns the min.insync.replicas of a node's static settings, or 0 if they have none.
func StaticMinISR(static *config.Settings) int {
	if !setting.MinInSyncReplicas.IsSet(static) {
		return 0
	}
	return setting.MinInSyncReplicas.Get(static)
}

// AdoptMinISR stores the active controller's own value, if the cluster has none.
func (c Controller) AdoptMinISR() []metadata.Record {
	d := c.begin()
	if !hasClusterMinISR(d.Image) {
		d.adoptMinISR(c.Settings.Node().ID, StaticMinISR(c.Settings))
	}
	return d.finish()
}

// adoptMinISR stores a node's static value, or warns that another is in force.
func (d *decision) adoptMinISR(nodeID int32, static int) {
	switch {
	case static == 0:
	case !hasClusterMinISR(d.Image):
		values := map[string]string{minISRKey: strconv.Itoa(static)}
		maps.Copy(values, d.Image.Configs(kmsg.ConfigResourceTypeBroker, ""))
		d.storeConfigs(kmsg.ConfigResourceTypeBroker, "", values)
	case static != setting.MinInSyncReplicas.Get(d.settings()):
		d.warn("%s is %d in the settings of node %d, but the cluster-wide value, %d, is in force; "+
			"change it with kafka-configs --alter --entity-type brokers --entity-default", minISRKey, static, nodeID, setting.MinInSyncReplicas.Get(d.settings()))
	}
}

func hasClusterMinISR(image *metadata.Image) bool {
	_, stored := image.Configs(kmsg.ConfigResourceTypeBroker, "")[minISRKey]
	return stored
}
