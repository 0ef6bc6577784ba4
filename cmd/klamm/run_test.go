//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// process is klamm in a process group of its own, with an application's variables and a temporary directory of its own.
type process struct {
	*exec.Cmd
	t      *testing.T
	temp   string
	in     io.WriteCloser
	out    *bufio.Reader
	errors strings.Builder
}

func startProcess(t *testing.T, args ...string) *process {
	p := newProcess(t, args...)
	require.NoError(t, p.Start())
	return p
}

func newProcess(t *testing.T, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self, args...), t: t, temp: t.TempDir()}
	p.Env = append(os.Environ(), asKlamm+"=1", "SELF="+self, "TMPDIR="+p.temp, "KAFKA_COMPRESSION_TYPE=none", "KAFKA_NUM_PARTITIONS=7")
	p.SysProcAttr, p.Stderr = &syscall.SysProcAttr{Setpgid: true}, &p.errors
	p.in, err = p.StdinPipe()
	require.NoError(t, err)
	out, err := p.StdoutPipe()
	require.NoError(t, err)
	p.out = bufio.NewReader(out)
	return p
}

func (p *process) line() string {
	line, err := p.out.ReadString('\n')
	require.NoError(p.t, err)
	return strings.TrimSpace(line)
}

// end returns the rest of the output and the status, once the directory has gone.
func (p *process) end() (string, int) {
	rest, err := io.ReadAll(p.out)
	require.NoError(p.t, err)
	_ = p.Wait()
	require.Eventually(p.t, func() bool { return len(p.directories()) == 0 }, 30*time.Second, 5*time.Millisecond, "the directory stays")
	return string(rest), p.ProcessState.ExitCode()
}

func (p *process) directories() []string {
	found, _ := filepath.Glob(filepath.Join(p.temp, "*"))
	return found
}

func TestAManagedBrokerOutlastsCtrlCAndStopsWithItsInput(t *testing.T) {
	t.Parallel()
	p := startProcess(t, "serve", "--managed", "--topic", "t")
	var at endpoints
	require.NoError(t, json.Unmarshal([]byte(p.line()), &at))
	require.NoError(t, p.Process.Signal(os.Interrupt))
	require.EqualValues(t, 1, shell{t, at.BootstrapServers}.rows("topics")[0]["partitions"])
	response, err := http.Get(at.SchemaRegistryURL + "/subjects")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	require.NoError(t, p.in.Close())
	rest, status := p.end()
	require.Equal(t, []any{"", 0, ""}, []any{rest, status, p.errors.String()})
}

func TestAManagedBrokerServesWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	p := newProcess(t, "serve", "--managed", "--log-level", "trace")
	p.Stderr = nil
	log, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	var at endpoints
	require.NoError(t, json.Unmarshal([]byte(p.line()), &at))
	client := shell{t, at.BootstrapServers}.client()
	const requests = 3000
	for range requests {
		require.NoError(t, client.Ping(t.Context()))
	}
	require.NoError(t, p.in.Close())
	logged, err := io.ReadAll(log)
	require.NoError(t, err)
	require.Greater(t, strings.Count(string(logged), "\n"), requests)
	_, status := p.end()
	require.Zero(t, status)
}

func TestKillingAWholeProcessGroupLeavesNoDirectory(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"serve", "--managed"}, {"--ephemeral", "--listen", "127.0.0.1:0", "--http", "off", "--override", "compression.type=lz4"},
		{"run", "--", "sh", "-c", "echo ready; read line"},
	} {
		p := startProcess(t, args...)
		p.line()
		require.Len(t, p.directories(), 1)
		require.NoError(t, syscall.Kill(-p.Process.Pid, syscall.SIGKILL))
		p.end()
	}
}

func TestRunGivesItsCommandTheBrokerAndTheStreams(t *testing.T) {
	t.Parallel()
	p := startProcess(t, "run", "--topic", "t", "--", "sh", "-ec", `
		"$SELF" produce t; "$SELF" consume t -e -g g -b "$KAFKA_BOOTSTRAP_SERVERS"; "$SELF" groups wait g
		"$SELF" doctor >/dev/null; "$SELF" schemas --registry "$SCHEMA_REGISTRY_URL" >/dev/null; "$SELF" fault --json >/dev/null
		test "$SPRING_KAFKA_BOOTSTRAP_SERVERS" = "$KAFKA_BOOTSTRAP_SERVERS"
		echo $KAFKA_COMPRESSION_TYPE; yes | head -n 1; exit 7`)
	_, err := io.WriteString(p.in, "hello\n")
	require.NoError(t, err)
	require.NoError(t, p.in.Close())
	out, status := p.end()
	require.Equal(t, []any{"hello\nnone\ny\n", 7, ""}, []any{out, status, p.errors.String()})
}

func TestRunExitsAsAShellWould(t *testing.T) {
	t.Parallel()
	for want, args := range map[int][]string{
		0: {"true", "--not-klamms"}, 125: {"--override", "num.partitions=x", "true"}, 126: {t.TempDir()}, 127: {"no-such-command"},
		137: {"sh", "-c", "kill -9 $$"},
	} {
		_, status := startProcess(t, append([]string{"run"}, args...)...).end()
		require.Equal(t, want, status, args)
	}
}

func TestRunRefusesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--data-dir data true":          "takes no --data-dir",
		"--override log.dirs=data true": "takes no log.dirs",
		"server.properties -- true":     "reads no properties file",
	} {
		p := startProcess(t, strings.Fields("run "+args)...)
		_, status := p.end()
		require.Equal(t, statusBrokerFailed, status, args)
		require.Contains(t, p.errors.String(), want)
	}
}

func TestRunsCommandGetsEachSignalOnce(t *testing.T) {
	t.Parallel()
	p := startProcess(t, "run", "--", "sh", "-c", `
		trap 'echo HUP' HUP; trap 'echo USR1' USR1; trap '"$SELF" topics >/dev/null && exit 9' TERM
		echo ready; while :; do sleep 0.01; done`)
	require.Equal(t, "ready", p.line())
	// Signals are passed on in order, so a second HUP would come before the USR1.
	for _, target := range []int{p.Process.Pid, -p.Process.Pid, p.Process.Pid} {
		if target < 0 { // while klamm is stopped, the command cannot take two signals for one
			require.NoError(t, p.Process.Signal(syscall.SIGSTOP))
		}
		require.NoError(t, syscall.Kill(target, syscall.SIGHUP))
		require.Equal(t, "HUP", p.line())
		require.NoError(t, p.Process.Signal(syscall.SIGCONT))
		require.NoError(t, p.Process.Signal(syscall.SIGUSR1))
		require.Equal(t, "USR1", p.line())
	}
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	rest, status := p.end()
	require.Equal(t, []any{"", 9}, []any{rest, status}, "the broker serves until the command has ended")
}
