//go:build simulation

package endtoend

import (
	"flag"
	"testing"

	"github.com/klamm/klamm/internal/testkit/simulation"
)

// This test needs a process of its own and a flag of the linker, so compat-tests/run simulation builds and runs it.
func TestNothingAcknowledgedIsLostInSimulatedTime(t *testing.T) { simulation.Run(t, flag.Args()) }
