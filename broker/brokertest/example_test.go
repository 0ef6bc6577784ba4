package brokertest_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func ExampleStart() {
	inTest(func(t testing.TB) {
		cluster := brokertest.Start(t, brokertest.Topic("orders", 1))

		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		record, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).First()
		fmt.Println(record.Offset, err)
	})
	// Output: 0 <nil>
}

func ExampleBrokers() {
	inTest(func(t testing.TB) {
		cluster := brokertest.Start(t,
			brokertest.Brokers(3),
			brokertest.Setting("min.insync.replicas", "2"),
			brokertest.Topics(broker.Topic{Name: "orders", Partitions: 6, Replicas: 3}))

		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		topics, err := kadm.NewClient(client).ListTopics(t.Context())
		fmt.Println(len(topics["orders"].Partitions), topics["orders"].Partitions.NumReplicas(), err)
	})
	// Output: 6 3 <nil>
}

func ExampleFaults() {
	inTest(func(t testing.TB) {
		cluster := brokertest.Start(t, brokertest.Faults(), brokertest.Topic("orders", 1))
		lostReply, err := cluster.Faults().Disturb(broker.Requests{API: "Produce", Topic: "orders", Drop: true, Times: 1})
		if err != nil {
			t.Fatal(err)
		}

		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.MetadataMinAge(10*time.Millisecond))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		// The client sends the record again, and the broker sees that it has it already.
		record, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).First()
		fmt.Println(lostReply.Hits(), record.Offset, err)
	})
	// Output: 1 0 <nil>
}

// inTest gives an example what `go test` gives a test.
func inTest(test func(testing.TB)) {
	t := new(standIn)
	defer t.finish()
	test(t)
}

// standIn is a testing.TB that keeps what it is told.
type standIn struct {
	testing.TB
	cleanUps []func()
	failed   bool
	output   string
}

func (t *standIn) Helper()                         {}
func (t *standIn) Context() context.Context        { return context.Background() }
func (t *standIn) Cleanup(f func())                { t.cleanUps = append(t.cleanUps, f) }
func (t *standIn) Failed() bool                    { return t.failed }
func (t *standIn) Logf(format string, args ...any) { t.output += fmt.Sprintf(format, args...) }
func (t *standIn) Fatal(args ...any)               { panic(fmt.Sprint(args...)) }
func (t *standIn) Fatalf(f string, args ...any)    { t.Fatal(fmt.Sprintf(f, args...)) }
func (t *standIn) Errorf(f string, args ...any)    { t.Fatalf(f, args...) }

func (t *standIn) finish() {
	for _, cleanUp := range slices.Backward(t.cleanUps) {
		cleanUp()
	}
}
