package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// cpu returns the processor time that the server has used, in the kernel too.
func (s *server) cpu(t *testing.T) (total time.Duration) {
	for _, process := range s.processes {
		var spent unix.Timespec
		// This is the clock that clock_getcpuclockid(3) names for a process.
		require.NoError(t, unix.ClockGettime(int32(^process.Pid()<<3|2), &spent))
		total += time.Duration(spent.Nano())
	}
	return total
}

// compiling returns the part of cpu that a JVM has spent on compiling itself.
func (s *server) compiling() (total time.Duration) {
	if s.name != kafka {
		return 0
	}
	for _, process := range s.processes {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", process.Pid()))
		for _, thread := range threads {
			// A thread that has just ended reads as empty.
			if name, _ := os.ReadFile(thread + "/comm"); strings.Contains(string(name), " CompilerThre") {
				var spent time.Duration
				statistics, _ := os.ReadFile(thread + "/schedstat")
				_, _ = fmt.Sscan(string(statistics), &spent)
				total += spent
			}
		}
	}
	return total
}

// measure returns the wall and processor time of some work. It leaves out a
// JVM's compiler, which a broker that has run for hours no longer pays for.
func (s *server) measure(t *testing.T, work func()) (wall, cpu time.Duration) {
	compiling, before, began := s.compiling(), s.cpu(t), time.Now()
	work()
	wall, cpu = time.Since(began), s.cpu(t)-before
	return wall, cpu - (s.compiling() - compiling)
}

// settle waits, for a few seconds at most, until the server has gone quiet.
func (s *server) settle(t *testing.T) {
	for range 100 {
		before := s.cpu(t)
		time.Sleep(50 * time.Millisecond)
		if s.cpu(t)-before < 5*time.Millisecond*time.Duration(len(s.processes)) {
			return
		}
	}
}

// warmUp repeats a turn until a JVM's compiler takes under a tenth of it, or
// maxTurns have passed. Any other server is warm after one.
func (s *server) warmUp(t *testing.T, maxTurns int, turn func()) {
	for range maxTurns {
		compiling, before := s.compiling(), s.cpu(t)
		if turn(); s.compiling()-compiling < (s.cpu(t)-before)/10 {
			return
		}
	}
}
