package child

import (
	"os"
	"syscall"
)

var forwardedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// forward has nothing to pass on: Windows gives a console's events to every process on it.
func forward(<-chan os.Signal, *os.Process) (stop func()) { return func() {} }
