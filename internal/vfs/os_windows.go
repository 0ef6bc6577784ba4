package vfs

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

var (
	fullErrors       = []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, syscall.ENOSPC}
	outOfFilesErrors = []error{windows.ERROR_TOO_MANY_OPEN_FILES, syscall.EMFILE}
)

// OpenFileLimit returns how many files the process should have open. Windows
// sets no limit that matters.
func OpenFileLimit() int { return 1 << 15 }

// openFile lets the file be renamed and removed while it is open, which
// os.OpenFile does not.
func openFile(path string, create bool) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	disposition := uint32(windows.OPEN_EXISTING)
	if create {
		disposition = windows.CREATE_ALWAYS
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Rename goes through an os.Root, which unlike os.Rename can replace a file that
// is open.
func (osFS) Rename(from, to string) error {
	root, err := os.OpenRoot(filepath.Dir(from))
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Rename(filepath.Base(from), filepath.Base(to))
}

// SyncDir does nothing: NTFS journals names, and a directory cannot be flushed.
func (osFS) SyncDir(string) error { return nil }

func (osFS) Space(dir string) (totalBytes, usableBytes int64, err error) {
	var usable, total uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &usable, &total, nil)
	}
	if err != nil {
		return 0, 0, &os.PathError{Op: "measure", Path: dir, Err: err}
	}
	return int64(total), int64(usable), nil
}
