//go:build unix

package tempdir

import (
	"os/exec"
	"syscall"
)

var shell = "/bin/sh"

// removerCommand is a shell, which starts in a tenth of the time that klamm takes and
// survives "killall klamm". Its own session keeps it from signals to our process group.
func removerCommand(path string) (*exec.Cmd, error) {
	command := exec.Command(shell, "-c", `read -r line; command -p rm -rf "$`+pathVariable+`"`)
	// It gets no other variable. Where sh is bash, TMOUT would end the read while the broker still runs.
	command.Env = []string{pathVariable + "=" + path}
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command, nil
}
