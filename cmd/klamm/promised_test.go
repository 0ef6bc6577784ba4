package main

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	root := newRootCommand()
	root.InitDefaultVersionFlag()
	promised.Hold(t, "commands", promised.CommandLines(root))
}
