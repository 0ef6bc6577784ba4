package endtoend

import (
	"context"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// timeless puts off, past the end of a test, all that would rightly remove old data.
var timeless = map[string]string{
	"log.initial.task.delay.ms":                                  "86400000",
	"log.cleaner.backoff.ms":                                     "86400000",
	"offsets.retention.check.interval.ms":                        "86400000",
	"transaction.remove.expired.transaction.cleanup.interval.ms": "86400000",
	"group.consumer.max.session.timeout.ms":                      "86400000",
	"group.consumer.session.timeout.ms":                          "86400000",
	"group.share.max.session.timeout.ms":                         "86400000",
	"group.share.session.timeout.ms":                             "86400000",
	"log.message.timestamp.after.max.ms":                         "9223372036854775807",

	"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":           "User:ANONYMOUS",
	"listeners":             "PLAINTEXT://127.0.0.1:0",
}

// opened is a broker on an old directory.
type opened struct {
	*broker.Broker
	t     *testing.T
	ctx   context.Context
	admin *kadm.Client
}

func open(t *testing.T, dir string, more map[string]string) *opened {
	return openBrokers(t, dir, 1, more)
}

func openBrokers(t *testing.T, dir string, brokers int, more map[string]string) *opened {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	settings := maps.Clone(timeless)
	maps.Copy(settings, more)
	running, err := broker.Start(ctx, broker.Config{DataDir: dir, Brokers: brokers, Settings: settings, Log: t.Output(), LogLevel: "warn"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	o := &opened{Broker: running, t: t, ctx: ctx}
	o.admin = kadm.NewClient(o.newClient())
	return o
}

func (o *opened) newClient(options ...kgo.Opt) *kgo.Client {
	return connect(o.t, o.Addrs(), append(options, kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }), kgo.RequestRetries(3000))...)
}

func (o *opened) dial() *wiretest.Conn { return wiretest.Dial(o.t, o.Addrs()[0]) }

// read returns a topic's records up to an offset.
func (o *opened) read(topic string, last int64, options ...kgo.Opt) (records []*kgo.Record) {
	reader := o.newClient(append(options, kgo.ConsumeTopics(topic))...)
	defer reader.Close()
	for len(records) == 0 || records[len(records)-1].Offset < last {
		fetches := reader.PollFetches(o.ctx)
		require.NoError(o.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}
