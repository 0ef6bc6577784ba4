// Package loader folds committed entries into the metadata image, and keeps the
// recent ones for nodes that follow. On a controller Raft feeds it; on any other
// node the active controller's loader does. Both do on a controller that cannot
// write its log, and whichever comes second with an entry has no effect.
//
// Every method may be called from any goroutine.
package loader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// A follower that is further behind than either bound gets a snapshot.
const (
	maxRecentEntries = 256
	maxRecentBytes   = 1 << 20
)

// ErrOvertaken says that an entry was decided against an image that another
// entry had replaced by the time it committed. It has no effect.
var ErrOvertaken = errors.New("the metadata changed under the decision")

// Entry is one committed decision.
type Entry struct {
	// Base is the index of the image that it was decided against.
	Base    uint64
	Index   uint64
	Records []byte
}

// Update brings a follower forward: by entries, or else by a snapshot.
type Update struct {
	Entries  []Entry
	Snapshot []byte
}

// Loader is one node's committed metadata.
type Loader struct {
	latest *watch.Value[metadata.Change]
	// snapshotIndex is the highest that a snapshot has had. It is stored before latest.
	snapshotIndex atomic.Uint64

	mu          sync.Mutex
	recent      []Entry
	recentBytes int
	deletions   deletions
	// followed is the latest index that has come from another loader.
	followed uint64
}

// New returns a loader with the empty image.
func New() *Loader {
	return &Loader{latest: watch.New(metadata.Change{New: metadata.Empty()})}
}

// Image returns the latest image.
func (l *Loader) Image() *metadata.Image { return l.latest.Load().New }

// Since returns the change from an earlier image to the latest, and a channel
// that is closed once there is a later one. It fails with [ErrDiverged] if a
// snapshot has replaced the earlier image's history.
func (l *Loader) Since(image *metadata.Image) (metadata.Change, <-chan struct{}, error) {
	change, replaced := l.latest.Watch()
	switch {
	case change.New.Index() < image.Index():
		// Only a snapshot of another history goes back. A broker that followed it would delete logs.
		return metadata.Change{}, nil, ErrDiverged
	case change.Old != image:
		change = metadata.Diff(image, change.New)
		change.ViaSnapshot = image.Index() < l.snapshotIndex.Load()
	}
	// Raft may bring a controller the restored log's snapshot before it has tried to attach.
	if change.ViaSnapshot && PositionOf(image).In(change.New) == Diverged {
		return metadata.Change{}, nil, ErrDiverged
	}
	return change, replaced, nil
}

// Watch returns the latest image, and a channel that is closed once there is a later one.
func (l *Loader) Watch() (*metadata.Image, <-chan struct{}) {
	change, replaced := l.latest.Watch()
	return change.New, replaced
}

// Reach waits until the entry at index has been applied.
func (l *Loader) Reach(ctx context.Context, index uint64) error {
	_, err := l.latest.Await(ctx, func(change metadata.Change) bool { return change.New.Index() >= index })
	return err
}

// Apply folds in the next entry.
func (l *Loader) Apply(entry Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.apply(entry)
}

func (l *Loader) apply(entry Entry) error {
	image := l.Image()
	if entry.Base != image.Index() {
		return ErrOvertaken
	}
	records, err := metadata.Decode(entry.Records)
	if err != nil {
		return fmt.Errorf("reading metadata entry %d: %w", entry.Index, err)
	}
	change, err := image.Apply(entry.Index, records)
	if err != nil {
		return err
	}

	l.deletions.note(change)
	l.recent = append(l.recent, entry)
	l.recentBytes += len(entry.Records)
	for len(l.recent) > maxRecentEntries || l.recentBytes > maxRecentBytes {
		l.recentBytes -= len(l.recent[0].Records)
		l.recent[0], l.recent = Entry{}, l.recent[1:]
	}
	l.latest.Store(change)
	return nil
}

// Restore replaces the image with that of a snapshot, unless Follow has already brought as much.
func (l *Loader) Restore(image *metadata.Image) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.followed == 0 || image.Index() > l.followed {
		l.restore(image)
	}
}

func (l *Loader) restore(image *metadata.Image) {
	l.recent, l.recentBytes = nil, 0
	l.deletions.forgetUpTo(image.Index())
	l.snapshotIndex.Store(max(l.snapshotIndex.Load(), image.Index()))
	l.latest.Store(metadata.Change{New: image})
}

// After waits until there is something after index, and returns it.
func (l *Loader) After(ctx context.Context, index uint64) (Update, error) {
	if err := l.Reach(ctx, index+1); err != nil {
		return Update{}, err
	}
	if entries := l.recentAfter(index); entries != nil {
		return Update{Entries: entries}, nil
	}
	var snapshot bytes.Buffer
	err := l.Image().WriteSnapshot(&snapshot)
	return Update{Snapshot: snapshot.Bytes()}, err
}

func (l *Loader) recentAfter(index uint64) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := slices.IndexFunc(l.recent, func(entry Entry) bool { return entry.Base == index })
	if next < 0 {
		return nil
	}
	return slices.Clone(l.recent[next:])
}

// Follow takes in what another loader's After returned.
func (l *Loader) Follow(update Update) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() { l.followed = l.Image().Index() }()
	if update.Snapshot != nil {
		image, err := metadata.ReadSnapshot(bytes.NewReader(update.Snapshot))
		if err != nil {
			return fmt.Errorf("reading a metadata snapshot: %w", err)
		}
		if image.Index() > l.Image().Index() {
			l.restore(image)
		}
	}
	for _, entry := range update.Entries {
		if entry.Index <= l.Image().Index() {
			continue
		}
		if err := l.apply(entry); err != nil {
			return err
		}
	}
	return nil
}
