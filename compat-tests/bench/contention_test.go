package bench

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	// contenders is the number of clients, of partitions, and of threads that a broker runs Go code on.
	contenders     = 16
	profileSeconds = 5
)

// contention is a load in which each client writes and reads a partition of its own.
type contention struct {
	name                                         string
	brokers                                      int
	idempotent, sessions, quotas, acls, syncAcks bool
}

// lockOwners says whose a lock is, by how the name of the function that held it begins. A
// holder that is not listed fails the test, so that a new lock has to be accounted for.
var lockOwners = []struct {
	owner      string
	whenSynced bool
	holders    []string
}{
	{owner: "one partition", holders: []string{
		"replica.(*Partition).", "storage.(*Log).", "storage.(*logCore).", "storage.(*durability).", "storage.(*searcher).", "storage.(*checkpointer).",
		"storage/internal/diskio.(*Handle).",
	}},
	{owner: "one connection", holders: []string{"server.(*connection).", "server.(*writer).", "server.(*replyQueue)."}},
	{owner: "one client's quota", holders: []string{"auth.Allowance.charge"}},
	{owner: "the shared sync", whenSynced: true, holders: []string{"storage/internal/journal."}},
	{owner: "opening a file or starting a checkpoint or sync", holders: []string{"storage.(*tasks).start", "storage/internal/diskio.(*Cache).admit"}},
	{owner: "metadata and events, off these paths", holders: []string{"cluster/", "controller/", "events.Peer."}},
	{owner: "not Klamm's", holders: []string{goRuntime}},
}

// ownerOf returns nothing for a lock that different partitions may have waited for.
func ownerOf(holder string, synced bool) string {
	for _, o := range lockOwners {
		if (synced || !o.whenSynced) && slices.ContainsFunc(o.holders, func(prefix string) bool { return strings.HasPrefix(holder, prefix) }) {
			return o.owner
		}
	}
	return ""
}

func TestContention(t *testing.T) {
	for _, load := range []contention{
		{name: "plain", brokers: 1},
		{name: "idempotent", brokers: 1, idempotent: true},
		{name: "sessions", brokers: 1, idempotent: true, sessions: true},
		{name: "quotas", brokers: 1, idempotent: true, sessions: true, quotas: true, acls: true},
		{name: "replicated", brokers: 3, idempotent: true, sessions: true},
		{name: "synced", brokers: 3, idempotent: true, sessions: true, syncAcks: true},
	} {
		t.Run(load.name, func(t *testing.T) {
			waits, records := load.profile(t)
			require.NotEmpty(t, waits, "not even the runtime waited for a lock, so the profile cannot have been read")
			t.Logf("%d records were written and read in %d s", records, profileSeconds)
			for _, holder := range slices.Sorted(maps.Keys(waits)) {
				if owner := ownerOf(holder, load.syncAcks); owner != "" {
					t.Logf("%7d waits for %s (%s)", waits[holder], holder, owner)
				} else {
					t.Errorf("%7d waits for %s, whose lock is not known to be one partition's or one client's", waits[holder], holder)
				}
			}
		})
	}
}

// profile returns the waits in all brokers, and the records that went through meanwhile.
func (c contention) profile(t *testing.T) (waits map[string]int, records int64) {
	s, httpAddresses := c.startBrokers(t)
	topic := s.createTopic(t, contenders)
	if c.quotas {
		setQuotas(t, s)
	}

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var consumed [contenders]atomic.Int64
	for i := range contenders {
		client := rig.Client(t, s.addrs, c.clientOptions(topic, int32(i))...)
		clients.Go(func() { produceUntilDone(ctx, t, client, int32(i)) })
		clients.Go(func() { consumeUntilDone(ctx, t, client, &consumed[i]) })
	}
	counts := func() (counts []int64) {
		for i := range consumed {
			counts = append(counts, consumed[i].Load())
		}
		return counts
	}
	// Connecting, and making a log's files, do take locks of the whole broker.
	s.processes[0].AwaitIn(t, "every client to be under way", func() bool { return slices.Min(counts()) >= 20 })

	earlier, profiles := counts(), make([]string, len(httpAddresses))
	together(t, len(profiles), func(i int) (err error) {
		profiles[i], err = recordMutexProfile(httpAddresses[i], profileSeconds)
		return err
	})
	for i, count := range counts() {
		require.Greater(t, count, earlier[i], "client %d stood still", i)
		records += count - earlier[i]
	}
	waits = map[string]int{}
	for _, profile := range profiles {
		for holder, count := range waitsByHolder(t, profile) {
			waits[holder] += count
		}
	}
	return waits, records
}

func (c contention) startBrokers(t *testing.T) (s *server, httpAddresses []string) {
	options := brokerOptions(c.brokers)
	options.Settings["klamm.sync.acks"] = fmt.Sprint(c.syncAcks)
	if c.acls {
		options.Settings["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
		options.Settings["allow.everyone.if.no.acl.found"] = "true"
	}
	options.Prepare = func(node *rig.Node) {
		address := rig.FreeAddress(t)
		httpAddresses = append(httpAddresses, address)
		node.Command = func(properties string) *exec.Cmd {
			cmd := exec.Command(rig.Binary(t), "serve", properties, "--http", address, "--pprof")
			cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", contenders))
			return cmd
		}
	}
	return fromCluster(klamm, rig.StartKlamm(t, options)), httpAddresses
}

// setQuotas gives each client id allowances of its own, which it will not use up.
func setQuotas(t *testing.T, s *server) {
	altered, err := kadm.NewClient(rig.Client(t, s.addrs)).AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id"}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e10}, {Key: "consumer_byte_rate", Value: 1e10}, {Key: "request_percentage", Value: 1e4}},
	}})
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
}

func (c contention) clientOptions(topic string, partition int32) []kgo.Opt {
	options := []kgo.Opt{
		kgo.ClientID(fmt.Sprint("contender-", partition)), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.FetchMaxWait(time.Second),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}),
	}
	if !c.idempotent {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if !c.sessions {
		options = append(options, kgo.DisableFetchSessions())
	}
	return options
}

// produceUntilDone sends a record to a request. Every eighth is large enough to count against the memory for requests.
func produceUntilDone(ctx context.Context, t *testing.T, client *kgo.Client, partition int32) {
	value := make([]byte, 8<<10)
	for sent := 0; ; sent++ {
		record := &kgo.Record{Partition: partition, Value: value[:100]}
		if sent%8 == 0 {
			record.Value = value
		}
		if err := client.ProduceSync(ctx, record).FirstErr(); ctx.Err() != nil || !assert.NoError(t, err) {
			return
		}
	}
}

func consumeUntilDone(ctx context.Context, t *testing.T, client *kgo.Client, consumed *atomic.Int64) {
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil || !assert.NoError(t, fetches.Err()) {
			return
		}
		consumed.Add(int64(fetches.NumRecords()))
	}
}
