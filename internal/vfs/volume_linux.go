package vfs

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// osVolume is an open directory. syncfs reports the failed writes since it was opened.
type osVolume struct {
	dir    osFile
	status unix.Stat_t
}

func (osFS) OpenVolume(dir string) Volume {
	if !syncfsReportsErrors() || !syncfsReachesDisk(dir) {
		return nil
	}
	file, err := open(dir, unix.O_RDONLY|unix.O_CLOEXEC)
	if err != nil {
		return nil
	}
	v := &osVolume{dir: osFile{file}}
	if unix.Stat(dir, &v.status) != nil {
		_ = file.Close() // nothing was written
		return nil
	}
	return v
}

// syncfsReportsErrors reports whether this is Linux 5.8 or later. Before that, syncfs always succeeds.
func syncfsReportsErrors() bool {
	var system unix.Utsname
	if unix.Uname(&system) != nil {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 8)
}

// syncfsReachesDisk admits only local file systems. FUSE and network ones need
// not pass the call on to where the data is.
func syncfsReachesDisk(dir string) bool {
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) != nil {
		return false
	}
	switch uint32(volume.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

func (v *osVolume) Holds(path string) bool {
	var status unix.Stat_t
	return unix.Stat(path, &status) == nil && status.Dev == v.status.Dev
}

// Sync ends with an fsync, because before Linux 5.17 syncfs drops the error of the file system's own journal.
func (v *osVolume) Sync() error { return errors.Join(v.dir.call("syncfs", unix.Syncfs), v.dir.Sync()) }

func (v *osVolume) Close() error { return v.dir.Close() }
