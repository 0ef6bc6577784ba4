package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestToolsPrintWhatTheyPrintForKafka(t *testing.T) {
	options := rig.Options{Nodes: 2, Settings: map[string]string{
		"authorizer.class.name":            "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                      "User:ANONYMOUS",
		"auto.leader.rebalance.enable":     "false",
		"offsets.topic.num.partitions":     "1",
		"offsets.topic.replication.factor": "2",
	}}
	kafka, klamm := rig.StartKafka(t, options), rig.StartKlamm(t, options)
	tools := startToolbox(t)

	// The scripts share the clusters, and each uses topics of its own.
	for _, script := range scripts {
		t.Run(script.name, func(t *testing.T) {
			for _, s := range script.steps {
				want, got := tools.run(t, kafka, s), tools.run(t, klamm, s)
				if d := s.differs; d != nil {
					want, got = d.without(t, want, d.kafka), d.without(t, got, d.klamm)
				}
				assert.Equal(t, want, got, s.command)
			}
		})
	}
}
