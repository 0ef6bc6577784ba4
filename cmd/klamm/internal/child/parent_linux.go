package child

import (
	"os/exec"
	"syscall"
)

// endWithParent has the command asked to stop if this process is killed.
func endWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
