package faults

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/internal/testkit/nemesis"
)

const (
	hangDisk = "hang-disk"
	// withoutRoot is set in a hub whose root is only that of a user namespace, which has no loop devices.
	withoutRoot = "KLAMM_FAULTS_WITHOUT_ROOT"
)

// freezer thaws the file system when its input ends, so even if the test is killed.
const freezer = `trap '' HUP INT TERM QUIT PIPE; fsfreeze --freeze "$0" || exit; echo frozen; read -r _; fsfreeze --unfreeze "$0"`

// freeze freezes a broker's file system. A tmpfs cannot be frozen, so the broker first moves
// to ext4, where it stays until the cluster has shown that it takes it back after the thaw.
func freeze(n *nemesis.Nemesis) (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	victim.Kill()()
	disk := victim.(*node).disk
	image, moveBack := disk.moveToImage()
	victim.Start()
	n.AfterSettling(func() {
		victim.Kill()()
		moveBack()
		victim.Start()
	})
	// It should lead something when its disk hangs, unless another fault prevents that.
	ctx, cancel := context.WithTimeout(context.Background(), n.Load.Timeout)
	defer cancel()
	if n.Load.AwaitInSync(ctx) == nil {
		_, _ = kadm.NewClient(n.Load.Client()).ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
	}
	n.Wait(time.Second)

	cmd := exec.Command("sh", "-c", freezer, image)
	cmd.Stderr, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	require.NoError(disk.t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(disk.t, err)
	require.NoError(disk.t, cmd.Start())
	thaw := sync.OnceFunc(func() {
		assert.NoError(disk.t, input.Close())
		assert.NoError(disk.t, cmd.Wait())
	})
	disk.t.Cleanup(thaw) // before the broker is killed, which cannot end while it hangs
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(disk.t, err, "fsfreeze failed")
	n.Note("froze %v", victim)
	n.Wait(12 * time.Second)
	return victim.String(), thaw
}

// moveToImage puts a copy on ext4 in the disk's place, and returns where else that is mounted.
// No process may be using the disk, now or at moveBack, and its power cannot be cut in between.
func (d *disk) moveToImage() (mounted string, moveBack func()) {
	dir := d.t.TempDir()
	image, mounted := filepath.Join(dir, "ext4"), filepath.Join(dir, "mounted")
	d.run("mkdir", mounted)
	d.run("truncate", "--size", fmt.Sprint(d.size+16<<20), image)
	// Inodes of 256 bytes have room for nanoseconds, by which a start knows its files.
	d.run("mkfs.ext4", "-q", "-b", "4096", "-I", "256", "-i", "4096", "-m", "0", image)
	d.run("mount", "-o", "loop", image, mounted)
	d.run("rmdir", filepath.Join(mounted, "lost+found"))
	unmountImage := sync.OnceFunc(func() {
		assert.NoError(d.t, unix.Unmount(mounted, unix.MNT_DETACH))
		assert.NoError(d.t, os.Remove(image))
	})
	d.t.Cleanup(unmountImage)
	d.run("cp", "-aT", d.dir, mounted)
	require.NoError(d.t, unix.Mount(mounted, d.dir, "", unix.MS_BIND, ""))
	d.setOnImage(true)

	return mounted, func() {
		require.NoError(d.t, unix.Unmount(d.dir, unix.MNT_DETACH))
		d.Wipe()
		d.run("cp", "-aT", mounted, d.dir)
		unmountImage()
		d.setOnImage(false)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.walk(func(path string, _ fs.FileInfo) error { return d.persist(path) })
	}
}

func (d *disk) setOnImage(onImage bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onImage = onImage
}

func (d *disk) run(program string, args ...string) {
	require.NoError(d.t, script("", program, args...))
}
