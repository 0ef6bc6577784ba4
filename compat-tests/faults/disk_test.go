package faults

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const diskBytes = 1 << 30

// disk is a tmpfs, and a copy of what would be on a real disk: no more than
// POSIX promises. A file's bytes get there when it is synced, and its name when
// its directory is.
type disk struct {
	t   *testing.T
	dir string
	// trap, if set, is called once in place of a sync.
	trap atomic.Pointer[func()]

	mu sync.Mutex
	// These are by inode, which tmpfs does not use twice.
	files       map[uint64]content
	directories map[uint64]map[string]entry
	listing     []byte
}

type content struct {
	data     []byte
	modified time.Time
}

type entry struct {
	inode uint64
	isDir bool
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, dir: t.TempDir(), listing: make([]byte, 1<<20)}
	require.NoError(t, unix.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprint("size=", diskBytes)))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH)) })
	d.wipe()
	return d
}

func (d *disk) beforeSync(path string) {
	if trap := d.trap.Swap(nil); trap != nil {
		(*trap)()
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	// The path leads through the process, which may just have been killed.
	if err := d.persist(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ESRCH) {
		assert.NoError(d.t, err)
	}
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
	data := d.files[inodeOf(info)].data
	if int64(cap(data)) < info.Size() {
		data = make([]byte, info.Size())
	}
	n, err := file.ReadAt(data[:info.Size()], 0)
	d.files[inodeOf(info)] = content{data[:n], info.ModTime()}
	if errors.Is(err, io.EOF) {
		return nil // it is being truncated
	}
	return err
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
		if luck.IntN(2) == 0 {
			return nil
		}
		safe := bytes.Clone(d.files[inodeOf(info)].data)
		err := d.persist(path)
		if now, ok := d.files[inodeOf(info)]; ok && bytes.HasPrefix(now.data, safe) {
			now.data = now.data[:len(safe)+luck.IntN(len(now.data)-len(safe)+1)]
			d.files[inodeOf(info)] = now
		}
		return err
	})
}

// cutPower leaves only what is on the disk. No process may be using it.
func (d *disk) cutPower() {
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
				require.NoError(d.t, os.WriteFile(path, files[entry.inode].data, 0o644))
				require.NoError(d.t, os.Chtimes(path, time.Time{}, files[entry.inode].modified))
			}
		}
	}
	restore(d.dir, inodeOf(root))
	d.walk(func(path string, _ fs.FileInfo) error { return d.persist(path) })
}

func (d *disk) wipe() {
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
	d.files, d.directories = map[uint64]content{}, map[uint64]map[string]entry{}
}

func (d *disk) usedBytes() uint64 {
	var volume unix.Statfs_t
	require.NoError(d.t, unix.Statfs(d.dir, &volume))
	return (volume.Blocks - volume.Bfree) * uint64(volume.Bsize)
}

// fill shrinks the disk to what it holds.
func (d *disk) fill() (free func()) {
	resize := func(size uint64) error { return unix.Mount("", d.dir, "", unix.MS_REMOUNT, fmt.Sprint("size=", size)) }
	// A size of 0 is no limit, and one that the broker has just outgrown is refused.
	require.Eventually(d.t, func() bool { return resize(max(d.usedBytes(), 1)) == nil }, patience, time.Millisecond)
	return func() { require.NoError(d.t, resize(diskBytes)) }
}
