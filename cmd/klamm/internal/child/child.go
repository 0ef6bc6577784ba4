// Package child runs a command as if the user had typed it: with this process's
// standard streams, terminal and process group, and with a shell's exit statuses.
package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// The statuses that shells give.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128
)

// Child is a command that has been found and has not yet run.
type Child struct {
	command *exec.Cmd
	signals chan os.Signal
}

// Find looks a command up. From then on, the signals that are meant for it no longer end this process.
// With an error it returns the status to exit with.
func Find(args []string) (*Child, int, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell, too, heeds a PATH with relative entries
		status, err := cannotStart(args[0], err)
		return nil, status, err
	}
	c := &Child{
		command: &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr},
		signals: make(chan os.Signal, 16),
	}
	for _, sig := range forwardedSignals {
		// One that is ignored, as under nohup, stays so for the command.
		if !signal.Ignored(sig) {
			signal.Notify(c.signals, sig)
		}
	}
	// A command would inherit an ignored SIGPIPE, but not a handled one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return c, 0, nil
}

// Signalled returns the status for a signal that came before the command started, or 0.
func (c *Child) Signalled() int {
	select {
	case sig := <-c.signals:
		number, _ := sig.(syscall.Signal)
		return statusSignalled + int(number)
	default:
		return 0
	}
}

// Run starts the command with variables added to the environment, and returns its status once it has ended.
func (c *Child) Run(variables []string) (int, error) {
	c.command.Env = append(os.Environ(), variables...)
	// Linux sends the parent-death signal when the thread that started the command ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	endWithParent(c.command)
	if err := c.command.Start(); err != nil {
		return cannotStart(c.command.Args[0], err)
	}
	stop := forward(c.signals, c.command.Process)
	err := c.command.Wait()
	stop()
	if c.command.ProcessState == nil {
		return statusCannotRun, err
	}
	if status, ok := c.command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return statusSignalled + int(status.Signal()), nil
	}
	return c.command.ProcessState.ExitCode(), nil
}

func cannotStart(name string, err error) (int, error) {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound, fmt.Errorf("%s: command not found", name)
	}
	for errors.Unwrap(err) != nil { // each layer repeats the name
		err = errors.Unwrap(err)
	}
	return statusCannotRun, fmt.Errorf("cannot run %s: %w", name, err)
}
