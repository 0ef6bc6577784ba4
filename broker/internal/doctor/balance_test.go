package doctor

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// crowd gives brokers 1 and 2 a topic whose partitions all have the same replicas.
func (p *patient) crowd(partitions int32, replicas []int32, more ...metadata.Record) {
	records := []metadata.Record{
		&metadata.BrokerRecord{Broker: metadata.Broker{ID: 1}}, &metadata.BrokerRecord{Broker: metadata.Broker{ID: 2}},
		&metadata.TopicRecord{Name: "orders", ID: protocol.UUID{1}},
	}
	for index := range partitions {
		records = append(records, &metadata.PartitionRecord{TopicID: protocol.UUID{1}, Index: index, Partition: metadata.Partition{Leader: replicas[0], Replicas: replicas, ISR: replicas}})
	}
	change, _ := metadata.Empty().Apply(1, append(records, more...))
	p.Image = change.New
}

func TestABrokerThatLeadsEverythingIsAFinding(t *testing.T) {
	p := newPatient()
	p.crowd(12, []int32{1, 2})
	findings := Examine(t.Context(), p.Case).Findings
	require.Len(t, findings, 1)
	require.Equal(t, "broker 1 leads 12 partitions, where 6 would be even", findings[0].Evidence)
}

func TestUnevennessThatIsSlightOrCannotBeHelpedIsNoFinding(t *testing.T) {
	for name, cause := range map[string]func(*patient){
		"a few partitions": func(p *patient) { p.crowd(5, []int32{1}) },
		"an empty broker that is down": func(p *patient) {
			p.crowd(12, []int32{1}, &metadata.BrokerRecord{Broker: metadata.Broker{ID: 2, Fenced: true}})
		},
		"an empty broker that is cordoned": func(p *patient) {
			p.crowd(12, []int32{1}, &metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeBroker, Name: "2", Values: map[string]string{"cordoned.log.dirs": "*"}})
		},
	} {
		p := newPatient()
		cause(p)
		require.Empty(t, Examine(t.Context(), p.Case).Findings, name)
	}
}
