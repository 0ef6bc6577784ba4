package diskhealth

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func fallocate(file *os.File, position, length int64) error {
	if file == nil {
		return errors.ErrUnsupported
	}
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, position, length); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
