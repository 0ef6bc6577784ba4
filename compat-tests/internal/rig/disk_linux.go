package rig

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"
)

const namespaceVariable = "KLAMM_MOUNT_NAMESPACE"

// RunInMountNamespace runs the tests in a mount namespace, so that not even a killed run leaves a mount.
func RunInMountNamespace(m *testing.M) {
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

// Disk is an ext4 image, mounted on Dir.
type Disk struct {
	Image, Dir string

	t       testing.TB
	options string
	mounted bool
}

// NewDisk returns a disk of 512 MiB that is mounted with some options until the test ends.
// formatArgs go to mkfs.ext4.
func NewDisk(t testing.TB, mountOptions string, formatArgs ...string) *Disk {
	d := &Disk{t: t, Image: filepath.Join(t.TempDir(), "image"), Dir: t.TempDir(), options: mountOptions}
	Run(t, exec.Command("mkfs.ext4", append(formatArgs, "-q", "-b", "4096", "-E", "lazy_itable_init=0", d.Image, "512M")...))
	t.Cleanup(d.Unmount)
	d.Mount()
	return d
}

// DataDir returns where a broker is to keep its data.
func (d *Disk) DataDir() string { return filepath.Join(d.Dir, "data") }

// Mount mounts the image. The loop device is released when the file system is unmounted.
func (d *Disk) Mount() {
	Run(d.t, exec.Command("mount", "-t", "ext4", "-o", "loop,"+d.options, d.Image, d.Dir))
	d.mounted = true
}

// Unmount unmounts the image, if it is mounted.
func (d *Disk) Unmount() {
	if d.mounted {
		// A child that is being started may hold a file for a moment, so this does not insist.
		assert.NoError(d.t, unix.Unmount(d.Dir, unix.MNT_DETACH))
		d.mounted = false
	}
}
