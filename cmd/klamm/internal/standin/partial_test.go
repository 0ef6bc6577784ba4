package standin_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestLagIsTheDifferenceThatKafkasToolPrints(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe("a\nb\nc\n", "kafka-console-producer --topic t")
	s.run("kafka-consumer-groups --reset-offsets --group g --topic t --to-earliest --execute")
	client, err := kgo.NewClient(kgo.SeedBrokers(s.address))
	require.NoError(t, err)
	defer client.Close()
	deleted, err := kadm.NewClient(client).DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: "t", At: 2}}.Offsets())
	require.NoError(t, err)
	require.NoError(t, deleted.Error())
	require.Regexp(t, `g +t +0 +0 +3 +3 `, s.run("kafka-consumer-groups --describe --group g"))
}

func TestAPartialDescriptionIsAnError(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Faults(), brokertest.Topic("t", 1))
	s := shell{t, cluster.Addrs()[0]}
	s.run("kafka-consumer-groups --reset-offsets --group g --topic t --to-earliest --execute")
	for _, api := range []string{"ListOffsets", "DescribeConfigs"} {
		_, err := cluster.Faults().Disturb(broker.Requests{API: api, Error: "UNKNOWN_SERVER_ERROR"})
		require.NoError(t, err)
	}
	out, err := s.try(t.Context(), "", "kafka-consumer-groups --describe --group g")
	require.Regexp(t, `g +t +0 +0 +- +- `, out)
	require.ErrorContains(t, err, "partition t-0: UNKNOWN_SERVER_ERROR")
	s.fails("kafka-topics --describe --topic t", "the settings of topic t")
}
