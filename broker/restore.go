package broker

import (
	"context"
	"time"

	"github.com/klamm/klamm/broker/internal/restore"
	"github.com/klamm/klamm/internal/backup/archive"
)

// Restore says which backup to turn into the data directory of a lone broker.
type Restore struct {
	// BackupDir is one that klamm backup has written. It is only read.
	BackupDir string
	// DataDir must be new or empty.
	DataDir string
	// NodeID is the node.id that the broker must start with. Nil stands for the default, 1.
	NodeID *int32
	// Progress, if set, is called often, on the goroutine that called Run.
	Progress func(doneBytes, totalBytes int64)
}

// Restored says what a [Restore] has brought back. Its texts may hold users' own, unescaped.
type Restored struct {
	// ClusterID is new, since the cluster's history parts from the old one's.
	ClusterID string
	// Taken is when the backup was.
	Taken                      time.Time
	Topics, Partitions, Groups int
	Bytes                      int64
	// LeftBehind names what the old cluster had and the new directory lacks.
	LeftBehind []string
	// Warnings are to be read before the broker first starts.
	Warnings []string
}

// Run checks the backup as it restores it. If that fails or ctx ends, it leaves the data
// directory as it was. If the process dies, it leaves one that no broker starts on.
func (r Restore) Run(ctx context.Context) (Restored, error) {
	options := restore.Options{BackupDir: r.BackupDir, DataDir: r.DataDir, NodeID: 1}
	if r.NodeID != nil {
		options.NodeID = *r.NodeID
	}
	if r.Progress != nil {
		options.Progress = func(progress archive.Progress) { r.Progress(progress.DoneBytes, progress.TotalBytes) }
	}
	report, err := restore.Run(ctx, options)
	return Restored{
		ClusterID: report.NewClusterID, Taken: report.Taken, Topics: report.Topics, Partitions: report.Partitions, Groups: report.Groups,
		Bytes: report.Bytes, LeftBehind: report.LeftOut, Warnings: report.Warnings,
	}, err
}
