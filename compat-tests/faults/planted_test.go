package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/nemesis"
)

func TestPlantedBugsAreCaught(t *testing.T) {
	var binary string
	if !inHub() {
		binary = rig.BuildWith(t, rig.PlantedBugs()...)
	}
	for _, bug := range nemesis.PlantedBugs {
		t.Run(bug.Name, func(t *testing.T) {
			if !inHub() {
				t.Setenv(nemesis.PlantedVariable, bug.Name)
				rerunInHub(t, binary)
				return
			}
			result := execute(t, nemesis.Plan{Duration: 20 * time.Second, Seed: 1}.Against(bug), replayOf(t))
			counts := map[string]int{}
			for _, anomaly := range history.Check(result.History) {
				counts[anomaly.Kind]++
			}
			fmt.Printf("%s: %v\n", bug.Name, counts)
			require.Contains(t, counts, bug.Anomaly, "%s; %v", result.Summary, result.Err)
		})
	}
}
