package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/nemesis"
)

const (
	// maxClockSkew is ten times a broker's session, and five times every timeout of the clients.
	maxClockSkew = 20 * time.Second
	// clockVariable names a file of one byte: the seconds by which the broker's wall clock is off.
	clockVariable = "KLAMM_FAULTS_CLOCK"
	jumpClock     = "jump-clock"
)

const readClockSkew = `var clockSkew = func() []byte {
	path, _ := syscall.Getenv("` + clockVariable + `")
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		panic(err)
	}
	shared, err := syscall.Mmap(fd, 0, 1, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	return shared
}()

`

// binaryFor returns the broker for a plan. For clock jumps it is built with a package time
// whose wall clock the test can set, while the monotonic one runs on, as when NTP steps it.
func binaryFor(t *testing.T, plan nemesis.Plan) string {
	if !slices.ContainsFunc(plan.Faults, func(f nemesis.Fault) bool { return f.Name == jumpClock }) {
		return rig.Binary(t)
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	dir, err := filepath.Rel(rig.Checkout(t), filepath.Join(strings.TrimSpace(string(root)), "src", "time"))
	require.NoError(t, err)
	const now, beforeZones = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n", "func initLocal() {"
	return rig.BuildWith(t,
		rig.Edit{File: filepath.Join(dir, "time.go"), Old: now, New: now + "\tsec += int64(int8(clockSkew[0]))\n"},
		rig.Edit{File: filepath.Join(dir, "zoneinfo_unix.go"), Old: beforeZones, New: readClockSkew + beforeZones})
}

func (n *node) clockFile() string { return n.files + ".clock" }

// setClock writes in place, since the broker has the file mapped.
func (n *node) setClock(skew time.Duration) {
	file, err := os.OpenFile(n.clockFile(), os.O_CREATE|os.O_WRONLY, 0o644)
	require.NoError(n.t, err)
	defer file.Close()
	_, err = file.Write([]byte{byte(int8(skew / time.Second))})
	require.NoError(n.t, err)
}

// jump sets one broker's wall clock forwards or backwards, twice, and back at the healing.
// The broker may have another fault meanwhile, and start again with the wrong time.
func jump(n *nemesis.Nemesis) (string, func()) {
	victim := n.Cluster[n.Luck.IntN(len(n.Cluster))]
	if n.Luck.IntN(3) == 0 {
		victim = n.Controller()
	}
	var skews []time.Duration
	for range 2 {
		skew := maxClockSkew - time.Duration(n.Luck.IntN(int(maxClockSkew.Seconds())*3/4))*time.Second
		if n.Luck.IntN(2) == 0 {
			skew = -skew
		}
		victim.(*node).setClock(skew)
		skews = append(skews, skew)
		n.Wait(2 * time.Second)
	}
	return fmt.Sprint(victim, " by ", skews), func() { victim.(*node).setClock(0) }
}
