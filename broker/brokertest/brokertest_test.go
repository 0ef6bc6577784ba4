package brokertest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestParallelTestsSeeOnlyTheirOwnBroker(t *testing.T) {
	t.Parallel()
	for i := range 8 {
		name := fmt.Sprint("topic-", i)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := brokertest.Start(t, brokertest.Topic(name, 0), brokertest.Setting("num.partitions", fmt.Sprint(i+1)))
			metadata := wiretest.Ask[*kmsg.MetadataResponse](t, wiretest.Dial(t, cluster.Addrs()[0]), 12, kmsg.NewPtrMetadataRequest())
			require.Len(t, metadata.Topics, 1)
			assert.Equal(t, name, *metadata.Topics[0].Topic)
			assert.Len(t, metadata.Topics[0].Partitions, i+1)
		})
	}
}

func TestLogIsShownOnlyWithAFailure(t *testing.T) {
	t.Parallel()
	for _, failed := range []bool{false, true} {
		test := &standIn{failed: failed}
		cluster := brokertest.Start(test, brokertest.Setting("num.partitons", "3"))
		test.finish()
		if assert.NoDirExists(t, cluster.DataDirs()[0]); failed {
			assert.Contains(t, test.output, "num.partitons")
		} else {
			assert.Empty(t, test.output)
		}
	}
}

func TestBadSettingFailsTheTest(t *testing.T) {
	t.Parallel()
	defer func() { assert.Contains(t, recover(), "num.partitions") }()
	inTest(func(t testing.TB) { brokertest.Start(t, brokertest.Setting("num.partitions", "0")) })
}

func BenchmarkStart(b *testing.B) {
	for _, brokers := range []int{1, 3} {
		b.Run(fmt.Sprint("brokers=", brokers), func(b *testing.B) {
			for b.Loop() {
				cluster := brokertest.Start(b, brokertest.Brokers(brokers), brokertest.Topic("orders", 1))
				b.StopTimer()
				require.NoError(b, cluster.Close())
				b.StartTimer()
			}
		})
	}
}
