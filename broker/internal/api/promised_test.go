package api

import (
	"fmt"
	"testing"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/testkit/promised"
)

// The APIs between nodes count too: releases meet in a cluster while it is upgraded.
func TestPromisedWireVersionsAreServed(t *testing.T) {
	keys := []int16{peer.UpgradeKey, peer.ObserveKey, peer.ShareStateKey, peer.RelayKey, peer.LeadershipsKey}
	for key := range table {
		keys = append(keys, int16(key))
	}
	var lines []string
	for role, controller := range map[string]bool{"broker": false, "controller": true} {
		conn := &server.Conn{Listener: &config.Listener{Controller: controller}}
		for _, key := range keys {
			if r := rowFor(conn, key); r != nil {
				for version := r.minVersion; version <= r.maxVersion; version++ {
					lines = append(lines, fmt.Sprintf("%s %s (%d) v%d", role, r.name(), key, version))
				}
			}
		}
	}
	promised.Hold(t, "wire", lines)
}
