package tempdir

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const removerArgument = "--remove-at-exit"

// removerCommand is this program again. With no console, it gets no Ctrl-C.
func removerCommand(path string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(self, removerArgument)
	command.Env = append(os.Environ(), pathVariable+"="+path)
	command.Dir = os.TempDir()
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	return command, nil
}

// init turns the program into the remover, if it was started as one.
func init() {
	if len(os.Args) != 2 || os.Args[1] != removerArgument {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // a broken pipe is the end too
	// Windows removes no open file, and may close a killed process's pipe before its files.
	for range 100 {
		if os.RemoveAll(os.Getenv(pathVariable)) == nil {
			os.Exit(0)
		}
		time.Sleep(100 * time.Millisecond)
	}
	os.Exit(1)
}
