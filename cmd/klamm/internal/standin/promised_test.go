package standin

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedStandInsAndFlagsExist(t *testing.T) {
	t.Parallel()
	var lines []string
	for name := range tools {
		lines = append(lines, promised.CommandLines(Command(name))...)
	}
	promised.Hold(t, "stand-ins", lines)
}
