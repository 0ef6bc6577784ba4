//go:build unix

package tempdir

import (
	"os"
	"os/exec"
	"syscall"
)

// removerCommand is a shell, which starts in a tenth of the time that klamm takes and
// survives "killall klamm". Its own session keeps it from signals to our process group.
func removerCommand(path string) (*exec.Cmd, error) {
	command := exec.Command("/bin/sh", "-c", `read -r line; command -p rm -rf "$`+pathVariable+`"`)
	command.Env = append(os.Environ(), pathVariable+"="+path)
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command, nil
}
