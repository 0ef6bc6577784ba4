package manual

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// blockTimeout allows for a block that compiles the broker on a loaded machine.
const blockTimeout = 10 * time.Minute

// reader types a page's commands in order.
type reader struct {
	t         *testing.T
	namespace rig.Namespace
	dir       string
	environ   []string
	// state is a script that restores the variables and the working directory that the last block left.
	state   string
	brokers []*rig.Process
}

func newReader(t *testing.T, dir string, environ ...string) *reader {
	home := t.TempDir()
	r := &reader{t: t, dir: dir, state: filepath.Join(home, "state.sh")}
	require.NoError(t, os.WriteFile(r.state, nil, 0o600))
	// The reader has a new home and none of the developer's variables, but shares Go's caches.
	r.environ = []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "PATH=" + pathWithoutKlamm(t), "GOPROXY=off"}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"} {
		r.environ = append(r.environ, name+"="+strings.TrimSpace(inCheckout(t, `go env "$1"`, name)))
	}
	r.environ = append(r.environ, environ...)
	r.namespace = rig.NewNamespace(t)
	return r
}

func (r *reader) follow(page string) {
	source, err := os.ReadFile(filepath.Join(rig.Checkout(r.t), page))
	require.NoError(r.t, err)
	blocks, err := readBlocks(source)
	require.NoError(r.t, err, page)
	require.NotEmpty(r.t, blocks, page)

	var output string
	for _, b := range blocks {
		place := fmt.Sprintf("%s:%d", page, b.line)
		switch {
		case b.mark == "skip" && b.argument != "":
			r.t.Logf("%s is not run: %s", place, b.argument)
		case b.mark == "file":
			require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, b.argument), []byte(b.text), 0o600), place)
		case b.mark == "output":
			require.True(r.t, outputPattern(b.text).MatchString(output), "%s shows\n%s\nbut the commands printed\n%s", place, b.text, output)
		case b.mark == "" && !b.isShell():
		case b.mark == "":
			output = r.run(place, b.text)
		case b.mark == "background" || b.mark == "restart":
			if b.mark == "restart" {
				r.stopBrokers(place)
			}
			r.startBroker(place, b.text)
		default:
			r.t.Fatalf("%s has the unknown mark %q, or a skip with no reason", place, b.mark)
		}
	}
	r.stopBrokers(page)
}

func (r *reader) shell(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ip", "netns", "exec", string(r.namespace),
		"bash", "-e", "-o", "pipefail", "-c", `source "$1"; `+script, "bash", r.state)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.environ, time.Second
	return cmd
}

// run returns all that the commands print, as a terminal shows it.
func (r *reader) run(place, commands string) string {
	ctx, cancel := context.WithTimeout(r.t.Context(), blockTimeout)
	defer cancel()
	output, err := r.shell(ctx, commands+`wait; { export -p; printf 'cd %q\n' "$PWD"; } >"$1"`).CombinedOutput()
	require.NoError(r.t, err, "%s\n%s\n%s", place, commands, output)
	r.t.Logf("%s\n%s%s", place, commands, output)
	return string(output)
}

// startBroker runs a command that does not return, as a reader does in another terminal.
func (r *reader) startBroker(place, command string) {
	stdout := filepath.Join(r.t.TempDir(), "stdout")
	broker := rig.Start(r.t, place, r.shell(context.Background(), fmt.Sprintf("exec >%q; %s", stdout, command)))
	r.brokers = append(r.brokers, broker)
	deadline := time.After(blockTimeout)
	for {
		if printed, _ := os.ReadFile(stdout); strings.HasPrefix(string(printed), "bootstrap.servers=") {
			return
		}
		select {
		case <-broker.Exited():
			r.t.Fatalf("%s ended before a broker was ready:\n%s", place, broker.Log())
		case <-deadline:
			r.t.Fatalf("%s has printed no address:\n%s", place, broker.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (r *reader) stopBrokers(place string) {
	r.namespace.Signal(r.t, syscall.SIGINT, "klamm")
	for _, broker := range r.brokers {
		require.NoError(r.t, broker.Wait(), "%s: a broker did not stop cleanly:\n%s", place, broker.Log())
	}
	r.brokers = nil
}

func inCheckout(t *testing.T, script string, args ...string) string {
	cmd := exec.Command("bash", slices.Concat([]string{"-o", "pipefail", "-c", script, "bash"}, args)...)
	cmd.Dir = rig.Checkout(t)
	return rig.Run(t, cmd)
}
