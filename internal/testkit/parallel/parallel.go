// Package parallel sets how many tests of a package run at once.
package parallel

import (
	"flag"
	"runtime"
	"strconv"
)

// testsPerCore suits tests of whole brokers, which mostly wait: for an election,
// a heartbeat, a disk. More would starve their timers on a busy machine.
const testsPerCore = 6

// MostlyWaiting raises go test's default of one parallel test for each core.
// Call it from TestMain. The command line is parsed later, so -parallel still wins.
func MostlyWaiting() {
	if err := flag.Set("test.parallel", strconv.Itoa(testsPerCore*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
}
