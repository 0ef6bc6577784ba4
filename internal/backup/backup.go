// Package backup copies a running cluster into a directory, as a client of its Kafka port.
//
// A run copies each log nearly to its end, takes a consistent cut while the coordinators
// hold back commits (cut.go), and copies the rest up to that cut. Whatever could make the
// copy differ from a state that the cluster once had makes it go round again; partition.go
// has those rules. Package archive has the stored format, and package wire the questions.
package backup

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
)

const (
	firstBackoff, maxBackoff = 10 * time.Millisecond, time.Second
	// A pass that takes no longer than shortPass leaves little for after the cut. Producers
	// may be faster than the copy, so the cut comes after maxLongPasses in any case.
	shortPass     = time.Second
	maxLongPasses = 5
)

// Options say what to back up, and where to.
type Options struct {
	Cluster Cluster
	Dir     string
	// Patience is how long to wait for a cluster that cannot be copied, as during an election.
	Patience time.Duration
	// IgnoreSources takes mirrored topics as they are, even with half of a transaction.
	IgnoreSources bool
	// Progress, if set, is called by one goroutine at a time. Its total is an estimate.
	Progress func(archive.Progress)
}

// Report says what a run has done. Its texts may hold users' own, unescaped.
type Report struct {
	archive.Summary
	CopiedBytes int64 `json:"copiedBytes"`
	// Notes say why partitions were copied anew.
	Notes []string `json:"notes"`
}

// permanent marks an error that trying again would not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

func isPermanent(err error) bool {
	_, marked := errors.AsType[permanent](err)
	return marked || slices.ContainsFunc([]error{
		kerr.ClusterAuthorizationFailed, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.SaslAuthenticationFailed, kerr.UnsupportedVersion,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}

// run is one backup.
type run struct {
	Options
	writer *archive.Writer
	// first is the survey with which the run began, and latest the last that it has followed.
	first, latest *survey
	partitions    map[wire.Key]*partition
	longPasses    int
	copyTime      time.Duration

	// mu guards what the brokers' goroutines share during a pass.
	mu       sync.Mutex
	progress archive.Progress
	notes    []string
	// advanced says that some of what the cluster had at the start has just been copied.
	advanced bool
}

// Take brings the backup in a directory up to date, or leaves it as it was.
func Take(ctx context.Context, options Options) (_ Report, err error) {
	r := &run{Options: options, notes: []string{}}
	defer func() {
		r.resumeCompaction(ctx)
		if r.writer != nil {
			err = errors.Join(err, r.writer.Close())
		}
	}()
	var manifest *archive.Manifest
	err = r.persist(ctx, func() (bool, error) { return true, r.begin(ctx) })
	if err == nil {
		err = r.persist(ctx, func() (done bool, err error) {
			manifest, err = r.round(ctx)
			return manifest != nil, err
		})
	}
	if err == nil {
		err = r.writer.Commit(manifest)
	}
	switch {
	case err == nil:
		return Report{manifest.Summary(), r.progress.DoneBytes, r.notes}, nil
	case r.writer != nil && r.writer.Previous != nil:
		return Report{}, fmt.Errorf("no new backup was made, and that of %s is still there: %w", r.writer.Previous.Taken.Format(time.RFC3339), err)
	}
	return Report{}, fmt.Errorf("no backup was made: %w", err)
}

// persist repeats a step until it is done, or has failed for longer than the run's patience.
func (r *run) persist(ctx context.Context, step func() (done bool, err error)) error {
	var waited time.Duration
	for backoff := firstBackoff; ; {
		began := time.Now()
		r.advanced, r.copyTime = false, 0
		done, err := step()
		if err == nil && done {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil || r.advanced {
			waited, backoff = 0, firstBackoff
		}
		if err == nil {
			continue
		}
		if isPermanent(err) || waited >= r.Patience {
			return err
		}
		// Two backups that each hold some of the coordinators must not meet again.
		select {
		case <-time.After(backoff/2 + rand.N(backoff)):
		case <-ctx.Done():
		}
		waited, backoff = waited+time.Since(began)-r.copyTime, min(2*backoff, maxBackoff)
	}
}

// begin has the brokers check every right, and only then touches the directory.
func (r *run) begin(ctx context.Context) (err error) {
	if r.first, err = r.survey(ctx, AnyBroker); err != nil {
		return err
	}
	r.latest = r.first
	if _, err := r.readGroups(ctx); err != nil {
		return err
	}
	if r.writer, err = archive.Begin(r.Dir); err != nil {
		return permanent{err}
	}
	r.partitions = map[wire.Key]*partition{}
	previous := r.writer.Previous
	if previous == nil {
		return nil
	}
	if previous.ClusterID != r.first.ClusterID {
		return permanent{fmt.Errorf("%s holds a backup of cluster %.60q, and this is cluster %q; name another directory", r.Dir, previous.ClusterID, r.first.ClusterID)}
	}
	for _, topic := range previous.Topics {
		for index, saved := range topic.Partitions {
			key := wire.Key{TopicID: topic.ID, Partition: int32(index)}
			if log, exists := r.first.logs[key]; exists {
				r.partitions[key] = r.resume(saved, topic.DeleteRetentionMs, log)
			}
		}
	}
	return nil
}

// round catches up with the logs, and returns the manifest if a cut could follow.
func (r *run) round(ctx context.Context) (*archive.Manifest, error) {
	// Compaction must stay paused until the survey after a partition's first copy, so those have a pass to themselves.
	firstCompacted := func(p *partition) bool { return !p.caughtUp && p.latest.topic.Compacted }
	for _, wanted := range []func(*partition) bool{firstCompacted, everyPartition} {
		s, err := r.survey(ctx, AnyBroker)
		if err == nil {
			err = r.follow(s)
		}
		if err == nil {
			err = r.copy(ctx, wanted)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.copyTime > shortPass && r.longPasses < maxLongPasses {
		r.longPasses++
		return nil, nil
	}
	if err := r.latest.checkCovers(r.first); err != nil {
		return nil, err
	}
	return r.finish(ctx)
}

// follow brings the partitions into line with a survey, which gives each its next target.
func (r *run) follow(s *survey) error {
	if s.ClusterID != r.first.ClusterID {
		return permanent{fmt.Errorf("the brokers were of cluster %q, and are now of %q", r.first.ClusterID, s.ClusterID)}
	}
	r.latest = s
	for key, p := range r.partitions {
		if _, exists := s.logs[key]; !exists {
			p.discardBelow(p.EndOffset)
			delete(r.partitions, key)
		}
	}
	r.progress.TotalBytes = r.progress.DoneBytes
	for key, log := range s.logs {
		if r.partitions[key] == nil {
			r.partitions[key] = &partition{run: r, deleteRetentionMs: log.topic.DeleteRetentionMs}
		}
		if err := r.partitions[key].follow(log); err != nil {
			return err
		}
		r.progress.TotalBytes += r.partitions[key].bytesBehind()
	}
	return nil
}

func (r *run) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// count accounts for bytes that have been written.
func (r *run) count(bytes int, fromBeforeTheRun bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advanced = r.advanced || fromBeforeTheRun
	r.progress.DoneBytes += int64(bytes)
	r.progress.TotalBytes = max(r.progress.TotalBytes, r.progress.DoneBytes)
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}
