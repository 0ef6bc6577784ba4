package main

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedCommandsAndFlagsExist(t *testing.T) {
	root := newRootCommand()
	root.InitDefaultVersionFlag()
	promised.Hold(t, "commands", promised.CommandLines(root))
}
