package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// trim unmaps the binary's code and constants. They stay in the page cache, and
// what is used again comes back from there.
func trim() error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, m := range unchanged(string(smaps), binary) {
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED); errno != 0 {
			return errno
		}
	}
	return nil
}

type mapping struct{ start, end uintptr }

// unchanged returns the read-only mappings of a file that still equal it. One with
// private pages, such as relocations or a debugger's breakpoints, would lose them.
func unchanged(smaps, file string) (found []mapping) {
	var m mapping
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			m = mapping{}
			if !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end) // a failure leaves no end
			}
		case (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			m = mapping{}
		case fields[0] == "VmFlags:" && m.end != 0:
			found = append(found, m)
		}
	}
	return found
}
