package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait, so that a hang fails its test. It is no target.
const Patience = 3 * time.Minute

// Process is a program that runs beside a test.
type Process struct {
	t       testing.TB
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	err     error
}

// Start starts a command, and kills it when the test ends. Output that the
// command does not send elsewhere goes to its log.
func Start(t testing.TB, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	require.NoError(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	// A test binary that is itself killed runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, tail(p.Log()))
		}
	})
	return p
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the process to end, and returns nil if it succeeded.
func (p *Process) Wait() error {
	select {
	case <-p.exited:
		return p.err
	case <-time.After(Patience):
		return fmt.Errorf("process %d still runs after %v", p.Pid(), Patience)
	}
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Log returns what the process has written so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath)
	require.NoError(p.t, err)
	return string(text)
}

// Await polls until ready holds. The test fails if the process ends first.
func (p *Process) Await(what string, ready func() bool) {
	p.t.Helper()
	p.AwaitIn(p.t, what, ready)
}

// AwaitIn is Await for a subtest, which may not fail the test that started the process.
func (p *Process) AwaitIn(t testing.TB, what string, ready func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	for pause := time.Millisecond; !ready(); pause = min(pause*2, 100*time.Millisecond) {
		select {
		case <-p.exited:
			require.True(t, ready(), "the process ended (%v) before %s", p.err, what)
			return
		case <-deadline:
			t.Fatalf("waited %v for %s", Patience, what)
		case <-time.After(pause):
		}
	}
}

// ResidentBytes returns the memory that the process holds now, and the most that it has held.
func (p *Process) ResidentBytes() (now, peak int64) {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	require.NoError(p.t, err)
	field := func(name string) int64 {
		_, rest, _ := strings.Cut(string(status), name+":")
		kibibytes, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
		require.NoError(p.t, err)
		return kibibytes << 10
	}
	return field("VmRSS"), field("VmHWM")
}

// tail returns the last lines of a text.
func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}
