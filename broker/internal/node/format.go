package node

import (
	"errors"

	"github.com/klamm/klamm/broker/internal/cluster/bootstrap"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/protocol"
)

// Format gives a node's new directories the cluster id of its settings, and a plan for its first
// start. It reports false, and changes nothing, if the node has its directories already.
func Format(settings *config.Settings, flags bootstrap.Flags) (formatted bool, warnings []string, err error) {
	node := settings.Node()
	if node.ClusterID == "" {
		return false, nil, errors.New("formatting needs the setting cluster.id")
	}
	plan, warnings, err := bootstrap.NewPlan(flags, node, findVoters([]*slot{{settings: settings}})[node.ID])
	// Opening them would take away the mark of a clean shutdown.
	if err != nil || datadir.Claimed(node.MetadataDir) {
		return false, nil, err
	}
	if _, err := layOut(settings, 1); err != nil {
		return false, nil, err
	}
	dirs, err := datadir.Open(datadir.Options{Dirs: node.LogDirs, MetadataDir: node.MetadataDir, NodeID: node.ID, ClusterID: node.ClusterID})
	if err != nil {
		return false, nil, err
	}
	if err = errors.Join(plan.Write(dirs), dirs.Join(node.ClusterID, protocol.UUID{})); err == nil {
		err = dirs.WriteMetaProperties(plan.DirectoryID)
	}
	err = errors.Join(err, dirs.Close())
	return err == nil, warnings, err
}
