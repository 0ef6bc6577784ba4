package standin

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedStandInsAndFlagsExist(t *testing.T) {
	var lines []string
	for name := range tools {
		lines = append(lines, promised.CommandLines(Command(name))...)
	}
	promised.Hold(t, "stand-ins", lines)
}
