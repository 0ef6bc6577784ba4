package doctor

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedKindsOfFindingExist(t *testing.T) {
	lines := []string{"severity " + string(Critical), "severity " + string(Warning)}
	for _, kind := range worstFirst {
		lines = append(lines, "kind "+string(kind))
	}
	promised.Hold(t, "findings", lines)
}
