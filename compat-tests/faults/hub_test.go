package faults

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The hub is a network and a mount namespace with no name. It holds a run's
// clients, routes, firewall rules and disks, and all go when its process does.

// hubVariable holds the broker's binary, for a test that runs in the hub.
const hubVariable = "KLAMM_FAULTS_HUB"

func inHub() bool { return os.Getenv(hubVariable) != "" }

// rerunInHub runs the calling test again, in a hub of its own.
func rerunInHub(t *testing.T, binary string) {
	// Another run may rebuild the binary while this one still restarts brokers.
	program, err := os.ReadFile(binary)
	require.NoError(t, err)
	binary = filepath.Join(t.TempDir(), "klamm")
	require.NoError(t, os.WriteFile(binary, program, 0o755))

	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command(os.Args[0], append([]string{"-test.run=" + pattern}, flag.Args()...)...)
	cmd.Env = append(os.Environ(), hubVariable+"="+binary)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		cmd.Env = append(cmd.Env, withoutRoot+"=1")
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	runtime.LockOSThread() // whose end would kill the hub
	defer runtime.UnlockOSThread()
	require.NoError(t, cmd.Run())
}
