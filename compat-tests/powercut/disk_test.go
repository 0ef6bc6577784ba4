package powercut

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const namespaceVariable = "KLAMM_POWERCUT_NAMESPACE"

// TestMain runs the tests in a mount namespace, so that not even a killed run leaves a mount.
func TestMain(m *testing.M) {
	if os.Getenv(namespaceVariable) != "" {
		m.Run()
		return
	}
	if os.Getuid() != 0 {
		log.Fatal("only root can mount an ext4 image; run this target with sudo")
	}
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), namespaceVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // whose end would kill the tests
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

// disk is an ext4 image, mounted on dir.
type disk struct {
	t          *testing.T
	image, dir string
	mounted    bool
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, image: filepath.Join(t.TempDir(), "image"), dir: t.TempDir()}
	rig.Run(t, exec.Command("mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0", d.image, "512M"))
	t.Cleanup(d.unmount)
	d.mount()
	return d
}

func (d *disk) dataDir() string { return filepath.Join(d.dir, "data") }

// mount puts off the commit that ext4 makes by itself every five seconds, which could
// save what the broker has not synced, or change the image while it is being copied.
// The loop device is released when the file system is unmounted.
func (d *disk) mount() {
	rig.Run(d.t, exec.Command("mount", "-t", "ext4", "-o", "loop,commit=3600", d.image, d.dir))
	d.mounted = true
}

func (d *disk) unmount() {
	if d.mounted {
		// A child that is being started may hold a file for a moment, so this does not insist.
		assert.NoError(d.t, unix.Unmount(d.dir, unix.MNT_DETACH))
		d.mounted = false
	}
}

// cutPower puts a copy of each image in its place. All are copied before any is
// unmounted, since that writes the page cache back.
func cutPower(t *testing.T, disks []*disk) {
	for _, d := range disks {
		rig.Run(t, exec.Command("cp", "--sparse=always", d.image, d.image+".copy"))
	}
	for _, d := range disks {
		d.unmount()
		require.NoError(t, os.Rename(d.image+".copy", d.image))
		d.mount()
	}
}
