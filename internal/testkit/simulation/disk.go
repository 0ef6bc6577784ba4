package simulation

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/vfs"
)

const (
	dataDir = "/simulated/data"
	// A disk reports this size and, unless it is filled, this much room, whatever it holds.
	// A journal file takes a share of the room, and so it fills and is reused often.
	diskBytes, freeBytes = 16 << 20, 12 << 20
)

// disk is a [nemesis.Disk] in memory, whose syncs take time.
type disk struct {
	syncTime time.Duration
	// thawed is locked for writing while the disk hangs.
	thawed sync.RWMutex

	mu     sync.Mutex
	memory *vfs.Memory
	luck   *rand.Rand
	// onStalledSync, if set, is called in place of each sync.
	onStalledSync func()
}

// mount returns the file system for one process, which lasts until it has exited.
func (d *disk) mount(exited context.Context, awaitResume func()) vfs.FS {
	return mounted{d.current(), func(changes, syncs bool) {
		if exited.Err() == nil && changes {
			d.delay(exited, syncs)
		}
		awaitResume()
	}}
}

// unmount leaves what remains of a process to write to a copy that nobody will read.
func (d *disk) unmount() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.memory, d.onStalledSync = d.memory.AfterKill(), nil
}

func (d *disk) current() *vfs.Memory {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.memory
}

// delay has every sync take time, and any other change now and then.
func (d *disk) delay(exited context.Context, syncs bool) {
	d.mu.Lock()
	onStalledSync, slow, took := d.onStalledSync, syncs || d.luck.IntN(100) == 0, time.Duration(d.luck.ExpFloat64()*float64(d.syncTime))
	d.mu.Unlock()
	if syncs && onStalledSync != nil {
		onStalledSync()
		<-exited.Done()
	}
	if slow {
		time.Sleep(took)
	}
	d.thawed.RLock()
	defer d.thawed.RUnlock()
}

// hang has every change wait, as a frozen file system does.
func (d *disk) hang() (thaw func()) {
	d.thawed.Lock()
	return d.thawed.Unlock
}

func (d *disk) Files() (vfs.FS, string) { return d.current(), dataDir }

func (d *disk) UsedBytes() int64 {
	total, usable, _ := d.current().Space("/") // the root always exists
	return total - usable
}

func (d *disk) StallSyncs() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	hanging := make(chan struct{})
	d.onStalledSync = sync.OnceFunc(func() { close(hanging) })
	return hanging
}

func (d *disk) CutPower(luck *rand.Rand) { d.replace(d.current().AfterPowerCut(luck)) }
func (d *disk) Wipe()                    { d.replace(vfs.NewMemory()) }

func (d *disk) replace(memory *vfs.Memory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.memory = memory
}

func (d *disk) Fill() (free func()) {
	d.current().SetFree(0)
	return func() { d.current().SetFree(math.MaxInt64) }
}

func (d *disk) Change(path string, keepTime bool, edit nemesis.Edit) (how string, err error) {
	memory := d.current()
	info, statErr := memory.Stat(path)
	data, readErr := vfs.ReadFile(memory, path)
	file, err := memory.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := errors.Join(statErr, readErr); err != nil || len(data) == 0 {
		return "is empty", err
	}
	if how, err = edit(file, data); err == nil && keepTime {
		err = memory.SetModified(path, info.Modified)
	}
	return how, errors.Join(err, file.Sync())
}
