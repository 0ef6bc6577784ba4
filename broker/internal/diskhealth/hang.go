package diskhealth

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/internal/stripe"
)

const (
	probeFile = "klamm-probe"

	// Ages are counted in ticks and not read from a clock. A process that is paused or
	// starved gets few ticks, so the time that it loses is not blamed on its disk.
	ticksPerTimeout = 10
	// probeAfter is the age at which an operation has the disk probed.
	probeAfter = 2
)

// kind sorts operations by how long they may take on a disk that works.
type kind int

const (
	// A write need only reach the page cache.
	writing kind = iota
	// A sync may have a whole segment to write.
	syncing
	// A job, such as the recovery or removal of a log, may take any time.
	working
	kinds
)

// maxAges are the ages at which an operation counts as hung even if probes are answered. Zero is no limit.
var maxAges = [kinds]int{writing: 2 * ticksPerTimeout, syncing: 9 * ticksPerTimeout}

// operations bounds the age of the oldest operation under way, with no clock and no
// list. New ones are counted in one of two generations, and a tick turns to the
// other once that has emptied.
type operations struct {
	current atomic.Uint32
	// age belongs to the watcher.
	age      int
	underWay [2]stripe.Counter
	_        [stripe.LineBytes]byte
}

// tick returns how many ticks the oldest operation has lasted, at least.
func (o *operations) tick() int {
	if older := 1 - o.current.Load(); o.underWay[older].Sum() == 0 {
		o.current.Store(older)
		o.age = 0
	} else {
		o.age++
	}
	return o.age
}

// hangDetector is a directory's state for telling a hung disk from a slow one.
type hangDetector struct {
	// watching says that a goroutine is ticking.
	watching   atomic.Bool
	operations [kinds]operations
}

// begin notes an operation. The caller subtracts one from the counter when it ends.
func (d *directory) begin(of kind, at stripe.Index) *atomic.Int64 {
	o := &d.operations[of]
	counter := &o.underWay[o.current.Load()][at].Int64
	counter.Add(1)
	if !d.watching.Load() && d.watching.CompareAndSwap(false, true) {
		d.monitor.watchers.Go(d.watch)
	}
	return counter
}

// WatchDisk notes that a job has begun which may wait for any of the disks in ways that
// Wrap does not see. It may take any time, but they are probed until done is called.
func (m *Monitor) WatchDisk() (done func()) {
	if m == nil {
		return func() {}
	}
	counters := make([]*atomic.Int64, len(m.dirs))
	for i, dir := range m.dirs {
		counters[i] = dir.begin(working, 0)
	}
	return func() {
		for _, counter := range counters {
			counter.Add(-1)
		}
	}
}

func (d *directory) idle() bool {
	for i := range d.operations {
		if o := &d.operations[i]; o.underWay[0].Sum()+o.underWay[1].Sum() > 0 {
			return false
		}
	}
	return true
}

// watch ticks until nothing is under way.
func (d *directory) watch(ctx context.Context) {
	var pending *probe
	hung := false
	for interval := d.monitor.options.Timeout / ticksPerTimeout; watch.Sleep(ctx, interval); {
		slow, overdue := false, false
		for of := range kinds {
			age := d.operations[of].tick()
			slow, overdue = slow || age >= probeAfter, overdue || maxAges[of] > 0 && age >= maxAges[of]
		}
		// A disk must answer promptly to count as well again, or a very slow one would come and go.
		prompt := false
		if pending != nil && pending.done.Load() {
			prompt, pending = pending.age < ticksPerTimeout/2, nil
		}
		switch silent := pending != nil && pending.tick() >= ticksPerTimeout; {
		case !hung && (silent || overdue):
			hung = true
			d.reportHang()
		case hung && prompt && !overdue:
			hung = false
			d.reportRecovery()
		}

		if pending == nil && (slow || hung) {
			pending = d.startProbe()
		}
		if pending == nil && d.idle() {
			// An operation that began just now may have found this goroutine still watching.
			if d.watching.Store(false); d.idle() || !d.watching.CompareAndSwap(false, true) {
				return
			}
		}
	}
}

func (d *directory) reportHang() {
	timeout := d.monitor.options.Timeout
	d.monitor.options.Logger.Error().Str("path", d.healthy.Path).Stringer("timeout", timeout).
		Msg("a disk hangs; this node leaves its work to others, where there are any, until the disk answers")
	d.update(func(s *Status) { s.HungSince = time.Now().Add(-timeout) })
}

func (d *directory) reportRecovery() {
	d.monitor.options.Logger.Info().Str("path", d.healthy.Path).Msg("the disk answers again")
	d.update(func(s *Status) { s.HungSince = time.Time{} })
}

// probe is a small write and its sync. An error is an answer too.
type probe struct {
	// advanced is set by each call that returns.
	advanced, done atomic.Bool
	// These count the ticks since the probe began, and since it last advanced.
	age, silence int
}

func (p *probe) tick() (silence int) {
	p.age++
	if p.silence++; p.advanced.Swap(false) {
		p.silence = 1
	}
	return p.silence
}

func (d *directory) startProbe() *probe {
	p := new(probe)
	d.monitor.writers.Go(func(context.Context) {
		defer p.done.Store(true)
		path := d.join(probeFile)
		file, err := d.disk.Create(path)
		if err != nil {
			return
		}
		for _, call := range []func() error{
			func() error { _, err := file.WriteAt([]byte{0}, 0); return err },
			file.SyncData,
			file.Close,
			func() error { return d.disk.Remove(path) },
		} {
			p.advanced.Store(true)
			_ = call()
		}
	})
	return p
}
