package soak

import (
	"flag"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var (
	duration = flag.Duration("duration", 0, "how long to run (default 30m, or 1m with -short)")
	profiles = flag.String("profiles", "", "save the brokers' profiles in this `directory`")
)

// brief makes whatever a departed client leaves behind expire soon, so that there is a steady state to reach.
var brief = map[string]string{
	"default.replication.factor": "3",
	"min.insync.replicas":        "2",
	"auto.create.topics.enable":  "false",

	"offsets.topic.num.partitions":                 "3",
	"transaction.state.log.num.partitions":         "3",
	"share.coordinator.state.topic.num.partitions": "3",

	"log.roll.ms":                     "5000",
	"log.retention.ms":                "10000",
	"log.initial.task.delay.ms":       "0",
	"log.retention.check.interval.ms": "2000",
	"log.segment.delete.delay.ms":     "1000",
	"log.cleaner.backoff.ms":          "2000",
	"log.cleaner.delete.retention.ms": "2000",

	"producer.id.expiration.ms":                                  "10000",
	"producer.id.expiration.check.interval.ms":                   "2000",
	"transactional.id.expiration.ms":                             "10000",
	"transaction.remove.expired.transaction.cleanup.interval.ms": "2000",

	"offsets.retention.minutes":                       "1",
	"offsets.retention.check.interval.ms":             "2000",
	"share.coordinator.state.topic.prune.interval.ms": "5000",

	"group.min.session.timeout.ms":             "3000",
	"group.consumer.min.session.timeout.ms":    "3000",
	"group.consumer.session.timeout.ms":        "3000",
	"group.consumer.min.heartbeat.interval.ms": "500",
	"group.consumer.heartbeat.interval.ms":     "500",
	"group.share.min.session.timeout.ms":       "3000",
	"group.share.session.timeout.ms":           "3000",
	"group.share.min.heartbeat.interval.ms":    "500",
	"group.share.heartbeat.interval.ms":        "500",
}

// broker is a process, and the URL of its HTTP port.
type broker struct {
	*rig.Node
	url string
}

func startBrokers(t *testing.T) (brokers []broker) {
	rig.StartKlamm(t, rig.Options{Nodes: 3, Settings: brief, Prepare: func(node *rig.Node) {
		address := rig.FreeAddress(t)
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command(rig.Binary(t), "serve", properties, "--http", address, "--pprof")
		}
		brokers = append(brokers, broker{node, "http://" + address})
	}})
	return brokers
}

func runTime() time.Duration {
	switch {
	case *duration > 0:
		return *duration
	case testing.Short():
		return time.Minute
	}
	return 30 * time.Minute
}

func TestResourcesLevelOff(t *testing.T) {
	brokers := startBrokers(t)
	town := newTown(t, brokers)

	// The writer leaves last: a new share group reads only what is written after it joins.
	stopWriter, stopVisitors := town.open(writer), town.open(visitors...)
	closeTown := func() {
		stopVisitors()
		stopWriter()
	}
	defer closeTown()

	charts := make([]chart, len(brokers))
	ticker := time.NewTicker(runTime() / (periods * samplesPerPeriod))
	defer ticker.Stop()
	for period := 1; period <= periods && !t.Failed(); period++ {
		for range samplesPerPeriod {
			<-ticker.C
			for i, b := range brokers {
				charts[i] = append(charts[i], b.sample(t))
			}
		}
		for i, b := range brokers {
			t.Logf("period %d  broker %d  %v", period, b.ID, charts[i].period(period).medians())
			if *profiles != "" && period%(periods/2) == 0 {
				b.saveProfiles(t, *profiles, period)
			}
		}
	}
	closeTown()
	if t.Failed() {
		return
	}

	town.report()
	for i, b := range brokers {
		assert.Empty(t, charts[i].climbing(), "broker %d", b.ID)
		assert.NoError(t, b.Stop(), "broker %d", b.ID)
	}
}
