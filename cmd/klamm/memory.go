package main

import (
	"os"
	"runtime/debug"

	"github.com/klamm/klamm/internal/capacity"
	"github.com/klamm/klamm/protocol"
)

// limitMemory fits the codecs and Go's collector into a container's memory. Both
// are the whole process's, so package broker leaves them alone.
func limitMemory() {
	protocol.LimitCodecMemory(capacity.ProcessMemory().Codecs())
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(capacity.ProcessMemory().Runtime())
	}
}
