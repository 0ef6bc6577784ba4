package terminal

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Is reports whether a stream is a terminal, rather than a pipe or a file.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// IsClosedPipe reports whether a write failed because its reader, such as head,
// has had enough. A broken connection is not that.
func IsClosedPipe(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(failure, syscall.EPIPE)
}
