package fuzz

import (
	"flag"
	"os/exec"
	"path"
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
	declarations := rig.Run(t, exec.Command("git", "-C", checkout, "grep", "--only-matching", `^func Fuzz\w*`))
	for line := range strings.Lines(declarations) {
		file, target, _ := strings.Cut(strings.TrimSpace(line), ":func ")
		t.Run(path.Base(path.Dir(file))+"."+target, func(t *testing.T) {
			t.Parallel()
			// Minimizing each input that finds new code would take most of the time.
			cmd := exec.Command("go", "test", "-vet=off", "-run=^$", "-fuzz=^"+target+"$", "-parallel=1",
				"-fuzztime="+duration.String(), "-fuzzminimizetime=100x", "-timeout=0", "./"+path.Dir(file))
			cmd.Dir = checkout
			progress := regexp.MustCompile(`elapsed: \S+ execs: \d+`).FindAllString(rig.Run(t, cmd), -1)
			require.NotEmpty(t, progress, "nothing was fuzzed")
			t.Log(progress[len(progress)-1])
		})
	}
}
