package powercut

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestMain(m *testing.M) { rig.RunInMountNamespace(m) }

// newDisk puts off the commit that ext4 makes by itself every five seconds, which could
// save what the broker has not synced, or change the image while it is being copied.
func newDisk(t *testing.T) *rig.Disk { return rig.NewDisk(t, "commit=3600") }

// cutPower puts a copy of each image in its place. All are copied before any is
// unmounted, since that writes the page cache back.
func cutPower(t *testing.T, disks []*rig.Disk) {
	for _, d := range disks {
		rig.Run(t, exec.Command("cp", "--sparse=always", d.Image, d.Image+".copy"))
	}
	for _, d := range disks {
		d.Unmount()
		require.NoError(t, os.Rename(d.Image+".copy", d.Image))
		d.Mount()
	}
}
