// Package kafkaimport fills a new data directory from that of a stopped Apache
// Kafka: one broker, in KRaft mode.
//
// Kafka's files are only ever opened for reading. Segments are copied as they
// are, and package storage then checks and indexes the copies. Kafka's metadata
// log is folded, and becomes the first entry of a new Raft log. The result looks
// like a broker that stopped cleanly.
package kafkaimport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/newdir"
)

// Options say what to import, and where to.
type Options struct {
	KafkaDirs []string
	DataDir   string
	Progress  func(Progress)
}

// Progress says how far a step has got.
type Progress struct {
	// Step is "copying" and then "checking". Each passes over all the bytes.
	Step                  string
	Partition             string
	DoneBytes, TotalBytes int64
}

// Report says what was imported. Its texts may hold users' own, unescaped.
type Report struct {
	// ClusterID and NodeID are Kafka's. The broker must start with this node.id.
	ClusterID string
	NodeID    int32
	// These count the internal topics too.
	Topics, Partitions        int
	Bytes                     int64
	ACLs, Credentials, Quotas int
	// LeftBehind names what Kafka had and the new directory lacks.
	LeftBehind []string
	// Warnings are to be read before the broker first starts.
	Warnings []string
}

// job is one import.
type job struct {
	Options
	source *source
	kafka  *cluster
	// defaults are Klamm's settings, against which Kafka's are checked.
	defaults   *config.Settings
	partitions []*partition
	// producerIDs has those in the logs too, since the metadata may have lost the record of them.
	producerIDs newdir.ProducerIDs
	report      Report
}

// Run imports, or leaves the data directory empty.
func Run(ctx context.Context, options Options) (Report, error) {
	j := &job{Options: options}
	if err := j.plan(ctx); err != nil {
		return Report{}, err
	}
	if err := newdir.Fill(ctx, j.DataDir, j.source.nodeID, func() (newdir.Cluster, error) { return j.fill(ctx) }); err != nil {
		return Report{}, fmt.Errorf("nothing was imported: %w", err)
	}
	return j.report, nil
}

// plan reads all but the records, and writes nothing.
func (j *job) plan(ctx context.Context) (err error) {
	if j.source, err = openSource(j.KafkaDirs); err != nil {
		return err
	}
	if err := j.checkApart(); err != nil {
		return err
	}
	if j.kafka, err = readMetadata(ctx, j.source.metadataDir); err != nil {
		return err
	}
	if err := j.kafka.checkAlone(j.source.nodeID); err != nil {
		return err
	}
	if j.defaults, _, err = config.Load(config.Sources{}); err != nil {
		return err
	}
	j.report = Report{ClusterID: j.source.clusterID, NodeID: j.source.nodeID, Topics: len(j.kafka.topics)}
	return j.findPartitions()
}

func (j *job) fill(ctx context.Context) (made newdir.Cluster, err error) {
	records := j.carrySettings()
	if err := j.copyPartitions(ctx); err != nil {
		return made, err
	}
	if err := j.source.checkUnchanged(); err != nil {
		return made, err
	}
	j.producerIDs.Note(j.kafka.nextProducerID - 1)
	if err := j.checkPartitions(ctx); err != nil {
		return made, err
	}
	made = newdir.Cluster{ID: j.source.clusterID, NextProducerID: j.producerIDs.Next(), Records: append(records, j.carryAccess()...)}
	for _, p := range j.partitions {
		made.Partitions = append(made.Partitions, newdir.Partition{ID: p.ID, LeaderEpoch: p.leaderEpoch})
	}
	j.report.LeftBehind = append(j.report.LeftBehind, j.kafka.unread()...)
	j.leave("server.properties, which is not in Kafka's data directory; give it to klamm serve, or Klamm's defaults apply")
	return made, nil
}

// checkApart refuses a data directory within one of Kafka's, by whatever path.
func (j *job) checkApart() error {
	if j.DataDir == "" {
		return errors.New("no data directory is given")
	}
	path, err := filepath.Abs(j.DataDir)
	if err != nil {
		return err
	}
	for child := ""; path != child; child, path = path, filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		ancestor, err := os.Stat(path)
		if err != nil {
			continue // it is yet to be made
		}
		for _, dir := range j.KafkaDirs {
			if info, err := os.Stat(dir); err == nil && os.SameFile(info, ancestor) {
				return fmt.Errorf("data directory %s is within Kafka's, %s, which must stay unchanged; pass another --data-dir", j.DataDir, dir)
			}
		}
	}
	return nil
}

func (j *job) leave(format string, args ...any) {
	j.report.LeftBehind = append(j.report.LeftBehind, fmt.Sprintf(format, args...))
}

func (j *job) warn(format string, args ...any) {
	j.report.Warnings = append(j.report.Warnings, fmt.Sprintf(format, args...))
}

func (j *job) tell(step string, p *partition, doneBytes int64) {
	if j.Progress != nil {
		j.Progress(Progress{Step: step, Partition: p.String(), DoneBytes: doneBytes, TotalBytes: j.report.Bytes})
	}
}
