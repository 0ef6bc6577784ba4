//go:build unix

package child

import (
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
		probe := startGroupProbe()
		for {
			select {
			case <-stopping:
				probe.close()
				return
			case sig := <-signals:
				toGroup := probe.wasSignalled()
				if toGroup {
					probe.close()
					probe = startGroupProbe()
				}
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
	// The trap keeps SIGQUIT from dumping a core.
	shell := exec.Command("/bin/sh", "-c", "trap exit QUIT; while read -r line; do echo; done")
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

// wasSignalled needs no delay: a process takes a pending signal before it can answer.
func (p *groupProbe) wasSignalled() bool {
	if p == nil {
		return false
	}
	_, err := io.WriteString(p.in, "\n")
	if err == nil {
		_, err = p.out.Read(make([]byte, 1))
	}
	return err != nil
}

func (p *groupProbe) close() {
	if p != nil {
		_ = p.shell.Process.Kill() // it may have ended already
		_ = p.shell.Wait()
	}
}
