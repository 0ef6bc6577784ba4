package node

import (
	"errors"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/protocol"
)

// Format gives a node's new directories the cluster id of its settings. It
// reports false, and changes nothing, if the node has its directories already.
func Format(settings *config.Settings) (formatted bool, err error) {
	node := settings.Node()
	if node.ClusterID == "" {
		return false, errors.New("formatting needs the setting cluster.id")
	}
	// Opening them would take away the mark of a clean shutdown.
	if datadir.Claimed(node.MetadataDir) {
		return false, nil
	}
	if _, err := layOut(settings, 1); err != nil {
		return false, err
	}
	dirs, err := datadir.Open(datadir.Options{Dirs: node.LogDirs, MetadataDir: node.MetadataDir, NodeID: node.ID, ClusterID: node.ClusterID})
	if err != nil {
		return false, err
	}
	err = errors.Join(dirs.Join(node.ClusterID, protocol.UUID{}), dirs.Close())
	return err == nil, err
}
