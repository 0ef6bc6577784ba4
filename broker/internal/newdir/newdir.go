// Package newdir fills a new data directory for a lone broker, which is what an import
// and a restore have in common. The result looks like a broker that stopped cleanly, and
// until it is whole no broker starts on it.
package newdir

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/storage"
)

// never holds off the upkeep that is the broker's to do, under its own settings.
const never = 50 * 365 * 24 * time.Hour

// Cluster is the metadata that goes with the logs.
type Cluster struct {
	ID             string
	NextProducerID int64
	// Partitions lists each topic's together, by index.
	Partitions []Partition
	// Records follow those that make the cluster, its broker and its topics.
	Records []metadata.Record
}

// Partition is one that the broker is to lead.
type Partition struct {
	storage.ID
	// LeaderEpoch is at least the latest in its log. The first start begins the one after.
	LeaderEpoch int32
}

// Fill takes over a new or empty directory, calls write to put the logs there, and adds the
// metadata that this returns. After a failure the directory is empty.
func Fill(ctx context.Context, dir string, nodeID int32, write func() (Cluster, error)) error {
	target, err := datadir.BeginImport(dir, nodeID)
	if err != nil {
		return err
	}
	cluster, err := write()
	if err == nil {
		err = found(ctx, target, nodeID, cluster)
	}
	if err == nil {
		err = target.FinishImport()
	}
	if err != nil {
		return errors.Join(err, target.AbandonImport())
	}
	return target.Close()
}

// OpenStore opens the directory's logs with no retention, compaction or expiry. Closing it syncs them.
func OpenStore(dir string) (*storage.Store, error) {
	return storage.Open(storage.Options{
		Dirs: []string{dir}, Logger: zerolog.Nop(),
		DisableCleaner: true, InitialTaskDelay: never, ProducerExpiration: never,
	})
}
