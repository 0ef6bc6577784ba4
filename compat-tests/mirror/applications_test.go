package mirror

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const logWarnings = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

// programs returns a class path with the Java programs of the applications target.
func programs(t *testing.T) string {
	libraries := rig.Maven(t, "org.slf4j:slf4j-simple:1.7.36", "org.apache.kafka:kafka-streams:"+rig.KafkaVersion)
	return rig.CompileJava(t, libraries, "../applications/Shop.java", "../applications/Members.java")
}

// startJob runs the Streams job with no local state, which it must restore from its changelogs.
func (s side) startJob() *rig.Process {
	return rig.Start(s.t, "the job", rig.Java(programs(s.t), logWarnings, "Shop", s.Bootstrap(), s.t.TempDir(), "transaction.timeout.ms=30000"))
}

// sales is the input of the job, and of the billing group.
type sales struct {
	at     time.Time
	orders []string
}

// sell puts all orders in one window, so that a count that was lost in the move shows in each later one.
func (s *sales) sell(on side, count int) {
	var records []*kgo.Record
	for range count {
		order := fmt.Sprintf("order-%05d", len(s.orders))
		s.orders = append(s.orders, order)
		records = append(records,
			&kgo.Record{Topic: "orders", Key: []byte(order), Value: fmt.Append(nil, "customer-", len(s.orders)%7), Timestamp: s.at},
			&kgo.Record{Topic: "payments", Key: []byte(order), Value: []byte(order), Timestamp: s.at})
	}
	on.produce(records...)
}

// requireExact checks that each order was joined once, and counted once.
func (s *sales) requireExact(on side) {
	t := on.t
	var counted, joined []*kgo.Record
	await(t, "the job's output", func() bool {
		counted, joined = on.read("counts"), on.read("paid")
		return len(counted) >= len(s.orders) && len(joined) >= len(s.orders)
	})
	var paid []string
	for _, record := range joined {
		paid = append(paid, string(record.Key))
	}
	slices.Sort(paid)
	require.Equal(t, s.orders, paid)
	require.Len(t, counted, len(s.orders))
	counts := map[string]int{}
	for _, record := range counted {
		counts[string(record.Key)]++
		require.Equal(t, strconv.Itoa(counts[string(record.Key)]), string(record.Value), "the count of %s", record.Key)
	}
}

// bill has a Java consumer of the group billing read payments to their end and leave, and returns what it read.
func (s side) bill() (read []string) {
	cmd := rig.Java(programs(s.t), logWarnings, "Members", s.Bootstrap(), "billing")
	input, err := cmd.StdinPipe()
	require.NoError(s.t, err)
	consumer := rig.Start(s.t, "the consumer", cmd)
	_, err = io.WriteString(input, "start clerk consumer payments\n")
	require.NoError(s.t, err)
	await(s.t, "the consumer to commit all payments", func() bool { return s.hasConsumed("billing", "payments") })
	_, err = io.WriteString(input, "stop clerk\n")
	require.NoError(s.t, err)
	require.NoError(s.t, input.Close())
	require.NoError(s.t, consumer.Wait())
	for line := range strings.Lines(consumer.Log()) {
		if order, ok := strings.CutPrefix(strings.TrimSpace(line), "read "); ok {
			read = append(read, order)
		}
	}
	return read
}
