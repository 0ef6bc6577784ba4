// Package restore fills a new data directory from a backup, for a lone broker of a new cluster.
//
// Batches go through package storage as a follower's do, at their own offsets. The
// coordinators' topics are not in a backup: the groups' offsets are written anew, and a
// transaction that was open at the cut, which no coordinator now knows, is aborted.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/newdir"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/protocol"
)

// The old cluster went on after the backup, and its clients may turn to the restored one. These
// gaps keep the producer ids and leader epochs that they got meanwhile from being used again.
const (
	producerIDGap  = 1_000_000_000
	leaderEpochGap = 1000
)

// Options say what to restore, and where to.
type Options struct {
	BackupDir, DataDir string
	NodeID             int32
	Progress           func(archive.Progress)
}

// Report says what was restored. Its texts may hold users' own, unescaped.
type Report struct {
	// Summary has the id of the cluster that was backed up, and NewClusterID that of the restored one.
	archive.Summary
	NewClusterID string
	Warnings     []string
}

// job is one restore.
type job struct {
	Options
	backup *archive.Reader
	// defaults are those of a broker with no settings of its own, and the cluster's dynamic ones.
	defaults      *config.Settings
	topicSettings map[string]map[string]string
	producerIDs   newdir.ProducerIDs
	progress      archive.Progress
	// expired names the topics that have records past their retention.
	expired []string
	report  Report
}

// Run restores, or leaves the data directory as it was.
func Run(ctx context.Context, options Options) (Report, error) {
	j := &job{Options: options}
	if err := j.run(ctx); err != nil {
		return Report{}, fmt.Errorf("nothing was restored: %w", err)
	}
	return j.report, nil
}

func (j *job) run(ctx context.Context) (err error) {
	if j.DataDir == "" || j.NodeID < 0 {
		return errors.New("it takes a data directory, and a node id that is not negative")
	}
	if j.backup, err = archive.Open(j.BackupDir); err != nil {
		return err
	}
	defer j.backup.Close()
	// The two clusters' histories part here, so nothing may take one for the other.
	j.report = Report{Summary: j.backup.Summary(), NewClusterID: protocol.NewUUID().String()}
	j.progress.TotalBytes = j.report.Bytes
	records, err := j.readMetadata()
	if err != nil {
		return fmt.Errorf("cannot use the metadata of the backup in %s: %w", j.BackupDir, err)
	}

	made, err := makePrivate(j.DataDir)
	if err != nil {
		return err
	}
	err = newdir.Fill(ctx, j.DataDir, j.NodeID, func() (newdir.Cluster, error) { return j.fill(ctx, records) })
	if err != nil && made {
		_ = os.Remove(j.DataDir) // which fails if another process has put something there
	}
	return err
}

// makePrivate creates a directory that only its owner may enter, as the backup's was, unless it exists.
func makePrivate(dir string) (made bool, err error) {
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return false, err
	}
	if err = os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

func (j *job) fill(ctx context.Context, records []metadata.Record) (cluster newdir.Cluster, err error) {
	store, err := newdir.OpenStore(j.DataDir)
	if err != nil {
		return cluster, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	j.producerIDs.Note(j.backup.NextProducerID + producerIDGap - 1)
	cluster = newdir.Cluster{ID: j.report.NewClusterID, Records: records}
	for _, topic := range j.backup.Topics {
		for index := range int32(len(topic.Partitions)) {
			partition, err := j.restoreLog(ctx, store, topic, index)
			if err != nil {
				return cluster, err
			}
			cluster.Partitions = append(cluster.Partitions, partition)
		}
	}
	if len(j.expired) > 0 {
		j.warn("retention is going to delete old records of %s soon after the start; to keep them, start with "+
			"--override log.initial.task.delay.ms=3600000 and raise retention.ms within that hour", nameSome(j.expired))
	}
	cluster.NextProducerID = j.producerIDs.Next()
	return cluster, j.restoreGroups(store)
}

func (j *job) warn(format string, args ...any) {
	j.report.Warnings = append(j.report.Warnings, fmt.Sprintf(format, args...))
}

func nameSome(topics []string) string {
	if len(topics) == 1 {
		return "topic " + topics[0]
	}
	return fmt.Sprintf("topic %s and %d more", topics[0], len(topics)-1)
}
