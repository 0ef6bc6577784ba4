//go:build unix

package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

var forwardedSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// forward passes signals on to a process, except those that it got by itself: a
// Ctrl-C, like any signal to the process group, reaches both of us, and many test
// runners take a second one as the order to skip their clean-up.
func forward(signals <-chan os.Signal, process *os.Process) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		probe, sentToGroup := startGroupProbe(), map[os.Signal]bool{}
		for {
			select {
			case <-stopping:
				probe.close()
				return
			case sig := <-signals:
				if probe.hasEnded() {
					sentToGroup[probe.close()] = true
					probe = startGroupProbe()
				}
				toGroup := sentToGroup[sig]
				delete(sentToGroup, sig)
				if group, _ := syscall.Getpgid(process.Pid); !toGroup || group != syscall.Getpgrp() {
					_ = process.Signal(sig) // it may have just ended
				}
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// groupProbe tells whether a signal went to the whole process group, which the signal
// itself does not say. It is a shell in the group that echoes lines until a signal ends it.
// A nil probe, which could not start, never says so: a signal twice is better than none.
type groupProbe struct {
	shell *exec.Cmd
	in    io.WriteCloser
	out   io.Reader
}

func startGroupProbe() *groupProbe {
	script := ""
	for _, sig := range forwardedSignals {
		script += fmt.Sprintf("trap 'exit %d' %[1]d; ", sig)
	}
	shell := exec.Command("/bin/sh", "-c", script+"while read -r line; do echo; done")
	shell.Env = []string{} // where sh is bash, TMOUT would end the read
	in, err := shell.StdinPipe()
	if err != nil {
		return nil
	}
	out, err := shell.StdoutPipe()
	if err != nil || shell.Start() != nil {
		return nil
	}
	return &groupProbe{shell, in, out}
}

// hasEnded needs no delay: a process takes a pending signal before it can answer.
func (p *groupProbe) hasEnded() bool {
	if p == nil {
		return false
	}
	_, err := io.WriteString(p.in, "\n")
	if err == nil {
		_, err = p.out.Read(make([]byte, 1))
	}
	return err != nil
}

// close returns the signal that ended the probe.
func (p *groupProbe) close() os.Signal {
	if p == nil {
		return nil
	}
	_ = p.shell.Process.Kill() // if it has ended already, its status stays
	if _ = p.shell.Wait(); p.shell.ProcessState == nil {
		return nil
	}
	status, _ := p.shell.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() { // before it had set its traps
		return status.Signal()
	}
	return syscall.Signal(status.ExitStatus())
}
