package packages

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// leavesNothingBehind takes a runner that starts a broker, prints the broker's process id and then reads its standard input.
// Whichever of the two is killed, the broker and its directory must go.
func (p *project) leavesNothingBehind(t *testing.T, name string, runner ...string) {
	for _, victim := range []string{"runner", "broker"} {
		t.Run(name+"/killed "+victim, func(t *testing.T) {
			tmp := t.TempDir()
			directories := func() []string {
				found, _ := filepath.Glob(filepath.Join(tmp, "klamm-*")) // the pattern is well formed
				return found
			}
			cmd := p.command(append([]string{"TMPDIR=" + tmp}, runner...)...)
			// The input stays open after the runner's death, so that its end is not what stops the broker.
			cmd.Stdin, _ = pipe(t)
			output, stdout := pipe(t)
			cmd.Stdout = stdout
			process := rig.Start(t, "the runner", cmd)
			require.NoError(t, stdout.Close())

			var broker int
			_, err := fmt.Fscan(bufio.NewReader(output), &broker)
			require.NoError(t, err)
			require.True(t, running(broker))
			require.Len(t, directories(), 1)

			if victim == "runner" {
				process.Kill()
			} else {
				require.NoError(t, syscall.Kill(broker, syscall.SIGKILL))
			}
			require.Eventually(t, func() bool { return !running(broker) && len(directories()) == 0 }, rig.Patience, 10*time.Millisecond)
		})
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

// running is false for a zombie too, since a container's first process may never reap it.
func running(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "(zombie)")
}
