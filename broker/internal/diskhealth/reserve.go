package diskhealth

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/internal/vfs"
)

const (
	reserveFile = "klamm-reserve"
	// stepBytes is the least by which the reserve grows or is released. It is one block,
	// since other writers take whatever is released and not used at once.
	stepBytes = 4 << 10
	// headroomBytes must be free beside a whole reserve before producers may write again.
	headroomBytes = 1 << 20
	// maxVolumeShare keeps the reserve, and the headroom, to a tenth of a small volume.
	maxVolumeShare = 10
	// reviewInterval spaces the looks at the reserve in the background.
	reviewInterval = 250 * time.Millisecond
)

// reserve is a directory's file of allocated space. Free space would not do, since
// any other program can take that.
type reserve struct {
	// resizing is held while the file's size changes.
	resizing sync.Mutex
	// reviewDue says that the need or the free space may have changed, and reviewing that a goroutine sees to it.
	reviewDue, reviewing atomic.Bool
	// lastNeed is what the last review went by.
	lastNeed atomic.Int64
	// coordinatorBytes counts what the coordinators have written since the last review.
	coordinatorBytes atomic.Int64
}

// KeepReserves has each directory hold as many bytes as need returns, from now on. It does not wait.
func (m *Monitor) KeepReserves(need func() int64) {
	m.mu.Lock()
	m.need = need
	m.mu.Unlock()
	m.ReviewReserves()
}

// ReviewReserves says that the need may have changed. It does not wait.
func (m *Monitor) ReviewReserves() {
	for _, dir := range m.dirs {
		dir.reviewSoon()
	}
}

// WithReserve runs work, and repeats it with more of the reserves released for as long
// as it fails on a full disk. It is for essential writes that Wrap cannot tell from others.
func (m *Monitor) WithReserve(work func() error) error {
	err := work()
	for bytes := int64(stepBytes); m != nil && vfs.IsFull(err) && m.release(bytes); bytes *= 2 {
		err = work()
	}
	return err
}

// StillFull looks again at a full directory, so that the first write after room has been made is not refused.
func (m *Monitor) StillFull(path string) bool {
	dir := m.locate(path).dir
	if _, usable, err := dir.disk.Space(path); err == nil && usable >= headroomBytes {
		dir.review()
	}
	return dir.status().Full
}

func (m *Monitor) release(bytes int64) (released bool) {
	for _, dir := range m.dirs {
		released = dir.release(bytes) || released
	}
	return released
}

func (d *directory) noteCoordinatorBytes(count int) {
	if d.coordinatorBytes.Add(int64(count)) >= headroomBytes {
		d.coordinatorBytes.Store(0)
		d.reviewSoon()
	}
}

func (d *directory) noteFull() {
	d.setFull(true)
	d.reviewSoon()
}

func (d *directory) setFull(full bool) {
	if d.status().Full == full {
		return
	}
	changed := false
	d.update(func(s *Status) { changed, s.Full = s.Full != full, full })
	if changed && full {
		d.monitor.shortages.Error().Str("path", d.healthy.Path).
			Msg("a disk is full; producers are refused until there is room, while metadata and the coordinators use a reserve. Delete a topic or add space")
	} else if changed {
		d.monitor.shortages.Info().Str("path", d.healthy.Path).Msg("the disk has room again")
	}
}

func (d *directory) reviewSoon() {
	d.reviewDue.Store(true)
	d.monitor.mu.Lock()
	need := d.monitor.need
	d.monitor.mu.Unlock()
	if need == nil || !d.reviewing.CompareAndSwap(false, true) {
		return
	}
	d.monitor.writers.Go(func(ctx context.Context) {
		for d.reviewDue.Swap(false) || d.status().Full {
			d.lastNeed.Store(need())
			d.review()
			if !watch.Sleep(ctx, reviewInterval) {
				return
			}
		}
		if d.reviewing.Store(false); d.reviewDue.Load() {
			d.reviewSoon()
		}
	})
}

// review brings the reserve to its size, and so finds out whether the disk is full.
func (d *directory) review() {
	d.resizing.Lock()
	defer d.resizing.Unlock()
	defer d.begin(working, 0).Add(-1)
	need, headroom := d.lastNeed.Load(), int64(headroomBytes)
	if total, _, err := d.disk.Space(d.healthy.Path); err == nil && total > 0 {
		need, headroom = min(need, total/maxVolumeShare), min(headroom, max(total/maxVolumeShare, stepBytes))
	}
	need -= need % stepBytes
	trial := need
	if d.status().Full {
		trial += headroom
	}
	// Any other error is met by the writes that matter, which report it.
	d.setFull(vfs.IsFull(d.resize(trial, need)))
}

// resize grows the file towards trial, and leaves it no larger than keep.
func (d *directory) resize(trial, keep int64) error {
	path := d.join(reserveFile)
	info, err := d.disk.Stat(path)
	open := d.disk.Open
	if errors.Is(err, fs.ErrNotExist) {
		open = d.disk.Create
	} else if err != nil {
		return err
	}
	if info.Size == keep && trial == keep {
		return nil
	}
	file, err := open(path)
	if err != nil {
		return err
	}
	size := info.Size
	// What does not fit whole is halved, until all the room that there is has been taken.
	for step := trial - size; size < trial; {
		step = min(step, trial-size)
		if err = allocate(file, size, step); err == nil {
			size += step
			continue
		}
		if step <= stepBytes || !vfs.IsFull(err) {
			break
		}
		step = max(step/2-step/2%stepBytes, stepBytes)
	}
	return errors.Join(err, file.Truncate(min(size, keep)), file.Close())
}

// release gives up to so many bytes of the reserve back to the disk, and reports whether there were any.
func (d *directory) release(bytes int64) bool {
	defer d.reviewSoon()
	d.resizing.Lock()
	defer d.resizing.Unlock()
	path := d.join(reserveFile)
	info, err := d.disk.Stat(path)
	if err != nil || info.Size == 0 {
		return false
	}
	file, err := d.disk.Open(path)
	if err != nil {
		return false
	}
	// Some file systems hand out freed blocks only once that change is durable.
	return errors.Join(file.Truncate(max(info.Size-bytes, 0)), file.Sync(), file.Close()) == nil
}

// allocate extends a file by a span whose blocks are taken from the disk.
func allocate(file vfs.File, position, length int64) error {
	if err := fallocate(file.OS(), position, length); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	zeros := make([]byte, min(length, headroomBytes))
	for end := position + length; position < end; position += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(end-position, int64(len(zeros)))], position); err != nil {
			return err
		}
	}
	return nil
}
