package api

import (
	"fmt"
	"testing"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/testkit/promised"
)

// The APIs between nodes count too: releases meet in a cluster while it is upgraded.
func TestPromisedWireVersionsAreServed(t *testing.T) {
	var lines []string
	for role, controller := range map[string]bool{"broker": false, "controller": true} {
		for _, r := range table {
			if r != nil && r.isServedOn(&config.Listener{Controller: controller}) {
				for version := r.minVersion; version <= r.maxVersion; version++ {
					lines = append(lines, fmt.Sprintf("%s %s (%d) v%d", role, r.name(), r.key, version))
				}
			}
		}
	}
	promised.Hold(t, "wire", lines)
}
