package fuzz

import (
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var duration = flag.Duration("duration", 10*time.Minute, "how long to fuzz each target")

func TestFuzz(t *testing.T) {
	if testing.Short() {
		*duration = 2 * time.Second
	}
	checkout := rig.Checkout(t)
	declarations := rig.Run(t, exec.Command("git", "-C", checkout, "grep", "--only-matching", `^func Fuzz\w*`, "--", "*_test.go"))
	for line := range strings.Lines(declarations) {
		file, target, _ := strings.Cut(strings.TrimSpace(line), ":func ")
		t.Run(path.Base(path.Dir(file))+"."+target, func(t *testing.T) {
			dir, binary := filepath.Join(checkout, path.Dir(file)), filepath.Join(t.TempDir(), "fuzz.test")
			rig.Run(t, exec.Command("go", "test", "-C", dir, "-vet=off", "-c", "-fuzz=.", "-o", binary))
			// Only now: builds that ran side by side would each compile all that they share.
			t.Parallel()

			// An interrupt ends the run, since -fuzztime now and then reports its own deadline
			// as a failure. Minimizing each input that finds new code would take most of the time.
			cmd := exec.Command(binary, "-test.run=^$", "-test.fuzz=^"+target+"$", "-test.parallel=1",
				"-test.fuzzminimizetime=100x", "-test.fuzzcachedir="+t.TempDir())
			cmd.Dir = dir
			process := rig.Start(t, target, cmd)
			process.Await("fuzzing to begin", func() bool { return strings.Contains(process.Log(), "execs:") })
			select {
			case <-process.Exited():
			case <-time.After(*duration):
				process.Signal(os.Interrupt)
			}
			require.NoError(t, process.Wait())
			progress := regexp.MustCompile(`elapsed: \S+ execs: \d+`).FindAllString(process.Log(), -1)
			require.NotEmpty(t, progress, "nothing was fuzzed")
			t.Log(progress[len(progress)-1])
		})
	}
}
