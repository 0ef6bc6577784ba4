package vfs

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// O_DIRECT wants the position, the length and the memory of a read aligned to the disk's blocks.
const directAlignment, directBytes = 4096, 256 << 10

// directFile reads with O_DIRECT.
type directFile struct {
	File
	// aligned is mapped, and so begins on a page.
	aligned []byte
}

func bypassCache(file File) Reader {
	if file.OS() == nil {
		return file
	}
	aligned, err := unix.Mmap(-1, 0, directBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return file
	}
	f := directFile{file, aligned}
	_ = f.setFlags(unix.O_DIRECT) // a file system that refuses it is read through the cache
	return f
}

func (f directFile) setFlags(flags int) error {
	_, err := unix.FcntlInt(f.OS().Fd(), unix.F_SETFL, flags)
	return err
}

// ReadAt makes its own system calls, since after a short read at the file's end package os
// would try again at a position that is not aligned.
func (f directFile) ReadAt(buffer []byte, position int64) (done int, err error) {
	for done < len(buffer) {
		skip := int((position + int64(done)) % directAlignment)
		length := min((skip+len(buffer)-done+directAlignment-1)/directAlignment*directAlignment, directBytes)
		n, err := unix.Pread(int(f.OS().Fd()), f.aligned[:length], position+int64(done-skip))
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EINVAL) && f.setFlags(0) == nil: // its blocks are larger
			n, err = f.File.ReadAt(buffer[done:], position+int64(done))
			return done + n, err
		case err != nil:
			return done, &os.PathError{Op: "read", Path: f.OS().Name(), Err: err}
		case n <= skip:
			return done, io.EOF
		default:
			done += copy(buffer[done:], f.aligned[skip:n])
		}
	}
	return done, nil
}

func (f directFile) Close() error { return errors.Join(unix.Munmap(f.aligned), f.File.Close()) }
