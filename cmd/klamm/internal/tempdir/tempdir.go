// Package tempdir makes a temporary directory that does not outlive the process,
// however that ends.
//
// A small detached process waits on a pipe that only this one can write to. The
// system closes the pipe when this process ends, also by SIGKILL, and the other
// then removes the directory. On a system with no /bin/sh, such as a distroless
// image, there is no such process, and only [Dir.Remove] removes it.
package tempdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// pathVariable tells the remover its directory. As an argument, the path would
// make the remover a match for whoever kills every process that mentions klamm.
const pathVariable = "KLAMM_REMOVE_AT_EXIT"

// Dir is a temporary directory.
type Dir struct {
	Path string

	// remover is nil on a system with no shell.
	remover *exec.Cmd
	pipe    io.Closer
}

// Make returns a new, empty directory that only this user can read.
func Make() (*Dir, error) {
	path, err := filepath.Abs(filepath.Join(os.TempDir(), "klamm-"+strings.ToLower(rand.Text()[:16])))
	if err != nil {
		return nil, err
	}
	// The remover comes first, so that there is no moment at which a kill leaves the directory.
	dir := &Dir{Path: path}
	if err := dir.startRemover(); errors.Is(err, fs.ErrNotExist) {
		dir.remover = nil
	} else if err != nil {
		return nil, fmt.Errorf("starting the process that removes the temporary directory: %w", err)
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		if dir.remover != nil {
			_ = dir.remover.Process.Kill() // whatever is at that path is not ours to remove
			_ = dir.remover.Wait()
		}
		return nil, fmt.Errorf("making a temporary data directory: %w", err)
	}
	return dir, nil
}

func (d *Dir) startRemover() (err error) {
	if d.remover, err = removerCommand(d.Path); err != nil {
		return err
	}
	if d.pipe, err = d.remover.StdinPipe(); err != nil {
		return err
	}
	return d.remover.Start()
}

// Remove deletes the directory now, and ends the remover.
func (d *Dir) Remove() error {
	err := os.RemoveAll(d.Path)
	if d.remover != nil {
		err = errors.Join(err, d.pipe.Close())
		_ = d.remover.Wait() // it had nothing left to do, so it does not matter how it ended
	}
	return err
}
