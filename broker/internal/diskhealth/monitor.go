// Package diskhealth tells whether a node's directories answer and have room.
//
// All writes go through [Monitor.Wrap]. A write that takes long has the disk probed,
// and one that leaves the probe unanswered too is hung (hang.go). Each directory
// holds a reserve file, from which the metadata log, the journal and the
// coordinators' partitions take space once the disk is full (reserve.go).
//
// A disk that is idle and has room costs no goroutine and no timer.
// Every method may be called from any goroutine.
package diskhealth

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metrics"
	"github.com/klamm/klamm/internal/stripe"
	"github.com/klamm/klamm/internal/vfs"
)

// Options configure a [Monitor].
type Options struct {
	// LogDirs are on LogDisk. MetadataDir may be one of them, and is otherwise on MetadataDisk.
	LogDirs               []string
	LogDisk, MetadataDisk vfs.FS
	MetadataDir           string
	// Timeout is how long a disk may leave a probe unanswered.
	Timeout time.Duration
	Logger  zerolog.Logger
}

// Status is the condition of one directory.
type Status struct {
	// Path is absolute.
	Path                     string
	HoldsLogs, HoldsMetadata bool
	// HungSince is zero unless the disk hangs.
	HungSince time.Time
	// Full says that producers are refused until the reserve is whole and there is room beside it.
	Full bool
}

// Hung reports whether the disk hangs.
func (s Status) Hung() bool { return !s.HungSince.IsZero() }

// Trouble lists the directories that are hung or full. It is never modified.
type Trouble []Status

// Hangs reports whether any disk hangs.
func (t Trouble) Hangs() bool { return slices.ContainsFunc(t, Status.Hung) }

// LogsHang reports whether the disk of any log directory hangs.
func (t Trouble) LogsHang() bool {
	return slices.ContainsFunc(t, func(s Status) bool { return s.HoldsLogs && s.Hung() })
}

// MetadataHangs reports whether the disk of the metadata log hangs.
func (t Trouble) MetadataHangs() bool {
	return slices.ContainsFunc(t, func(s Status) bool { return s.HoldsMetadata && s.Hung() })
}

// Of returns the status of the directory with an absolute path, which is zero if it is in no trouble.
func (t Trouble) Of(path string) Status {
	if at := slices.IndexFunc(t, func(s Status) bool { return s.Path == path }); at >= 0 {
		return t[at]
	}
	return Status{}
}

// Monitor watches the directories of one node. Watch, Trouble, AwaitHang, WatchDisk and
// WithReserve may be called on a nil one, which never finds trouble.
type Monitor struct {
	stripes stripe.Dealer
	options Options
	dirs    []*directory
	trouble *watch.Value[Trouble]
	// writers are the goroutines that touch a disk. The watchers outlast them, in case one hangs.
	writers, watchers *tasks.Group
	// shortages is the log for a disk that may fill and clear many times a minute.
	shortages zerolog.Logger

	mu sync.Mutex
	// need is nil until KeepReserves.
	need func() int64
}

type directory struct {
	monitor *Monitor
	// healthy is the status without trouble.
	healthy  Status
	disk     vfs.FS
	syncTime metrics.Histogram
	hangDetector
	reserve
}

// New returns a monitor. It touches no disk.
func New(options Options) (*Monitor, error) {
	m := &Monitor{
		options: options, trouble: watch.New[Trouble](nil), writers: tasks.NewGroup(), watchers: tasks.NewGroup(),
		shortages: options.Logger.Sample(&zerolog.BurstSampler{Burst: 4, Period: time.Minute}),
	}
	for _, path := range options.LogDirs {
		dir, err := m.add(path, options.LogDisk)
		if err != nil {
			return nil, err
		}
		dir.healthy.HoldsLogs = true
	}
	if options.MetadataDir != "" {
		dir, err := m.add(options.MetadataDir, options.MetadataDisk)
		if err != nil {
			return nil, err
		}
		dir.healthy.HoldsMetadata = true
	}
	return m, nil
}

func (m *Monitor) add(path string, disk vfs.FS) (*directory, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	for _, dir := range m.dirs {
		if dir.healthy.Path == path {
			return dir, nil
		}
	}
	dir := &directory{monitor: m, healthy: Status{Path: path}, disk: disk}
	m.dirs = append(m.dirs, dir)
	return dir, nil
}

// Watch returns the present trouble, and a channel that is closed once that has changed.
func (m *Monitor) Watch() (Trouble, <-chan struct{}) {
	if m == nil {
		return nil, nil
	}
	return m.trouble.Watch()
}

// Trouble returns the present trouble. It takes no lock.
func (m *Monitor) Trouble() Trouble {
	trouble, _ := m.Watch()
	return trouble
}

// AwaitHang waits until done is closed or a disk hangs, and reports whether it was the latter.
func (m *Monitor) AwaitHang(done <-chan struct{}) bool {
	for {
		trouble, changed := m.Watch()
		if trouble.Hangs() {
			return true
		}
		select {
		case <-done:
			return false
		case <-changed:
		}
	}
}

// Close joins the monitor's goroutines. It waits for a probe that hangs.
func (m *Monitor) Close() {
	for _, group := range []*tasks.Group{m.writers, m.watchers} {
		group.Stop(context.Canceled)
		group.Wait()
	}
}

func (d *directory) status() Status { return d.monitor.Trouble().Of(d.healthy.Path) }

func (d *directory) update(change func(*Status)) {
	d.monitor.trouble.Update(func(trouble Trouble) Trouble {
		status := trouble.Of(d.healthy.Path)
		if status.Path == "" {
			status = d.healthy
		}
		change(&status)
		others := slices.DeleteFunc(slices.Clone(trouble), func(s Status) bool { return s.Path == status.Path })
		if status == d.healthy {
			return others
		}
		return append(others, status)
	})
}

func (d *directory) join(name string) string { return filepath.Join(d.healthy.Path, name) }
