package faults

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/vfs"
)

// diskBytes is a few times what a run stores. A journal file takes a share of the free
// space, and so it fills and is reused often.
func diskBytes(run time.Duration) uint64 { return uint64((12 + 4*run.Minutes()) * (1 << 20)) }

// disk is a tmpfs, and a copy of what would be on a real disk: no more than
// POSIX promises. A file's bytes get there when it is synced, and its name when
// its directory is.
type disk struct {
	t    *testing.T
	dir  string
	size uint64

	mu sync.Mutex
	// These are by inode, which tmpfs does not use twice.
	files       map[uint64]*content
	directories map[uint64]map[string]entry
	// writing has, for each thread whose latest call was a pwrite, what it may still be writing.
	writing map[uint32]write
	// onStalledSync, if set, is called in place of each sync.
	onStalledSync func()
	// onImage says that an ext4 image is mounted over the tmpfs, and is not watched.
	onImage bool
	// journalReuses counts the times that a journal file began to be overwritten.
	journalReuses int
	listing       []byte
}

type write struct {
	inode uint64
	span
}

type entry struct {
	inode uint64
	isDir bool
}

func newDisk(t *testing.T, size uint64) *disk {
	d := &disk{t: t, dir: t.TempDir(), size: size, writing: map[uint32]write{}, listing: make([]byte, 1<<20)}
	require.NoError(t, unix.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprint("size=", size)))
	t.Cleanup(func() {
		if d.onImage {
			assert.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH))
		}
		assert.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH))
	})
	d.Wipe()
	return d
}

func (d *disk) Files() (vfs.FS, string) { return vfs.OS, d.dir }

func (d *disk) StallSyncs() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	hanging := make(chan struct{})
	d.onStalledSync = sync.OnceFunc(func() { close(hanging) })
	return hanging
}

func (d *disk) afterKill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onStalledSync = nil
	clear(d.writing)
}

func (d *disk) beforeWrite(thread uint32, path string, written span) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.onImage {
		return
	}
	info, err := os.Stat(path)
	if d.expectOnlyKills(err); err != nil {
		return
	}
	file := d.file(inodeOf(info))
	file.written, d.writing[thread] = append(file.written, written), write{inodeOf(info), written}
	if written.from == 0 && info.Size() > 0 {
		if name, _ := os.Readlink(path); strings.Contains(name, "/klamm-journal") {
			d.journalReuses++
		}
	}
}

// beforeSync reports whether the sync may return.
func (d *disk) beforeSync(thread uint32, path string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.writing, thread)
	if d.onStalledSync != nil {
		d.onStalledSync()
		return false
	}
	if !d.onImage {
		d.expectOnlyKills(d.persist(path))
	}
	return true
}

// expectOnlyKills is for a path that leads through the process, which may just have been killed.
func (d *disk) expectOnlyKills(err error) {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ESRCH) {
		assert.NoError(d.t, err)
	}
}

func (d *disk) file(inode uint64) *content {
	if d.files[inode] == nil {
		d.files[inode] = &content{}
	}
	return d.files[inode]
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func (d *disk) persist(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return d.persistNames(file, inodeOf(info))
	}
	durable := d.file(inodeOf(info))
	if err := durable.sync(file, info); err != nil {
		return err
	}
	// A write that has been let through may not have happened yet, and is then for the next sync.
	for _, pending := range d.writing {
		if pending.inode == inodeOf(info) {
			durable.written = append(durable.written, pending.span)
		}
	}
	return nil
}

// list reads a directory in one system call, which no rename can split. A signal
// can cut that call short, with no error, so it counts only if nothing is left.
func (d *disk) list(dir int) (size int, err error) {
	for {
		if size, err = unix.Getdents(dir, d.listing); err != nil {
			return 0, err
		}
		if left, err := unix.Getdents(dir, d.listing[size:]); err != nil || left == 0 {
			return size, err
		}
		if _, err := unix.Seek(dir, 0, io.SeekStart); err != nil {
			return 0, err
		}
	}
}

func (d *disk) persistNames(dir *os.File, inode uint64) error {
	size, err := d.list(int(dir.Fd()))
	if err != nil {
		return err
	}
	entries, named := map[string]entry{}, map[uint64]bool{}
	for rest := d.listing[:size]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[16:]):] {
		if name := unix.ByteSliceToString(rest[19:]); name != "." && name != ".." {
			entries[name] = entry{binary.NativeEndian.Uint64(rest), rest[18] == unix.DT_DIR}
			named[entries[name].inode] = true
		}
	}
	for _, old := range d.directories[inode] {
		if !named[old.inode] {
			delete(d.files, old.inode)
		}
	}
	d.directories[inode] = entries
	return nil
}

func (d *disk) walk(visit func(path string, info fs.FileInfo) error) {
	require.NoError(d.t, filepath.Walk(d.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return visit(path, info)
	}))
}

// writeBack lets some of what is unsynced reach the disk, as a kernel may by itself.
func (d *disk) writeBack(luck *rand.Rand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.walk(func(path string, info fs.FileInfo) error {
		switch {
		case luck.IntN(2) == 0:
			return nil
		case info.IsDir():
			return d.persist(path)
		}
		cached, err := os.ReadFile(path)
		d.file(inodeOf(info)).writeBack(cached, info.ModTime(), luck)
		return err
	})
}

// requireEveryWriteSeen holds the disk's copies against the files. If some way of
// writing escaped the filter, a cut would take what the broker has synced.
func (d *disk) requireEveryWriteSeen() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.walk(func(path string, info fs.FileInfo) error {
		if info.IsDir() {
			return nil
		}
		cached, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		trial := d.file(inodeOf(info)).clone()
		err = trial.sync(bytes.NewReader(cached), info)
		require.True(d.t, bytes.Equal(cached, trial.data), "%s was changed by a call that the test does not watch", path)
		return err
	})
}

func (d *disk) CutPower(luck *rand.Rand) {
	if d.requireEveryWriteSeen(); luck != nil {
		d.writeBack(luck)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	root, err := os.Stat(d.dir)
	require.NoError(d.t, err)
	files, directories := d.files, d.directories
	d.empty()
	var restore func(dir string, inode uint64)
	restore = func(dir string, inode uint64) {
		for name, entry := range directories[inode] {
			if path := filepath.Join(dir, name); entry.isDir {
				require.NoError(d.t, os.Mkdir(path, 0o755))
				restore(path, entry.inode)
			} else {
				durable := cmp.Or(files[entry.inode], &content{})
				require.NoError(d.t, os.WriteFile(path, durable.data, 0o644))
				require.NoError(d.t, os.Chtimes(path, time.Time{}, durable.modified))
			}
		}
	}
	restore(d.dir, inodeOf(root))
	d.walk(func(path string, _ fs.FileInfo) error { return d.persist(path) })
}

func (d *disk) Wipe() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.empty()
}

func (d *disk) empty() {
	entries, err := os.ReadDir(d.dir)
	require.NoError(d.t, err)
	for _, entry := range entries {
		require.NoError(d.t, os.RemoveAll(filepath.Join(d.dir, entry.Name())))
	}
	d.files, d.directories = map[uint64]*content{}, map[uint64]map[string]entry{}
}

func (d *disk) UsedBytes() int64 {
	var volume unix.Statfs_t
	require.NoError(d.t, unix.Statfs(d.dir, &volume))
	return int64(volume.Blocks-volume.Bfree) * volume.Bsize
}

// Fill shrinks the disk to what it holds.
func (d *disk) Fill() (free func()) {
	resize := func(size uint64) error { return unix.Mount("", d.dir, "", unix.MS_REMOUNT, fmt.Sprint("size=", size)) }
	// A size of 0 is no limit, and one that the broker has just outgrown is refused.
	require.Eventually(d.t, func() bool { return resize(uint64(max(d.UsedBytes(), 1))) == nil }, nemesis.Patience, time.Millisecond)
	return func() { require.NoError(d.t, resize(d.size)) }
}

func (d *disk) Change(path string, keepTime bool, edit nemesis.Edit) (how string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// The broker may rename the file meanwhile.
	path = fmt.Sprint("/proc/self/fd/", file.Fd())
	info, statErr := file.Stat()
	data, err := os.ReadFile(path)
	if err = errors.Join(statErr, err); err != nil || len(data) == 0 {
		return "is empty", err
	}
	if how, err = edit(file, data); err == nil && keepTime {
		err = os.Chtimes(path, time.Time{}, info.ModTime())
	}
	durable := d.file(inodeOf(info))
	durable.written = append(durable.written, span{0, math.MaxInt64})
	return how, errors.Join(err, d.persist(path))
}
