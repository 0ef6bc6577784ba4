package powercut

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	linesTopic, paymentsTopic, jobsTopic = "lines", "payments", "jobs"
	kcatGroup, shareGroup                = "kcat", "workers"
	// committers is how many groups commit an offset with no member.
	committers = 20
)

// state is all that the brokers have acknowledged, or all that they are found to have.
type state struct {
	Lines, Payments []string
	Offsets         map[string]int64
	// Accepted is how many jobs the share group is done with.
	Accepted int64
}

// clients work with a cluster from one start to the next power cut.
type clients struct {
	*testing.T
	cluster      *cluster
	acknowledged *state
	ctx          context.Context
	// abandon ends every client without a goodbye.
	abandon       context.CancelFunc
	plain, payer  *kgo.Client
	shareConsumer *kgo.Client
	admin         *kadm.Client
}

func newClients(t *testing.T, cluster *cluster, acknowledged *state) *clients {
	c := &clients{T: t, cluster: cluster, acknowledged: acknowledged}
	c.ctx, c.abandon = context.WithTimeout(t.Context(), rig.Patience)
	c.plain, c.payer = c.connect(), c.connect(kgo.TransactionalID("payer"))
	c.admin = kadm.NewClient(c.plain)
	return c
}

func (c *clients) connect(options ...kgo.Opt) *kgo.Client {
	return rig.Client(c.T, c.cluster.addrs, append(options, kgo.WithContext(c.ctx), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0),
		kgo.UnknownTopicRetries(-1), kgo.RequestRetries(1000), kgo.FetchMaxWait(100*time.Millisecond))...)
}

// kcat returns the lines that it printed.
func (c *clients) kcat(input []string, args ...string) []string {
	cmd := exec.CommandContext(c.ctx, "kcat", append([]string{"-q", "-b", strings.Join(c.cluster.addrs, ","), "-X", "fetch.wait.max.ms=10"}, args...)...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	return strings.Fields(rig.Run(c.T, cmd))
}

func numbered(prefix string, from, count int) (values []string) {
	for i := range count {
		values = append(values, prefix+strconv.Itoa(from+i))
	}
	return values
}

func (c *clients) produce(client *kgo.Client, topic string, values []string) {
	for _, value := range values {
		require.NoError(c, client.ProduceSync(c.ctx, &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
}

func (c *clients) produceWithKcat() {
	lines := numbered("line-", len(c.acknowledged.Lines), 1000)
	c.kcat(lines, "-P", "-t", linesTopic)
	c.acknowledged.Lines = append(c.acknowledged.Lines, lines...)
}

// consumeWithKcat has a group's member read some more lines, commit and leave.
func (c *clients) consumeWithKcat() {
	const count = 100
	from := c.acknowledged.Offsets[kcatGroup]
	read := c.kcat(nil, "-X", "auto.offset.reset=earliest", "-c", strconv.Itoa(count), "-G", kcatGroup, linesTopic)
	require.Equal(c, c.acknowledged.Lines[from:from+count], read)
	c.acknowledged.Offsets[kcatGroup] += count
}

func (c *clients) commitOffsets() {
	for _, group := range numbered("committer-", 0, committers) {
		var offsets kadm.Offsets
		offsets.AddOffset(linesTopic, 0, c.acknowledged.Offsets[group]+1, -1)
		require.NoError(c, c.admin.CommitAllOffsets(c.ctx, group, offsets))
		c.acknowledged.Offsets[group]++
	}
}

// transact aborts one transaction and commits the next.
func (c *clients) transact() {
	run := func(values []string, end kgo.TransactionEndTry) {
		require.NoError(c, c.payer.BeginTransaction())
		c.produce(c.payer, paymentsTopic, values)
		require.NoError(c, c.payer.EndTransaction(c.ctx, end))
	}
	payments := numbered("payment-", len(c.acknowledged.Payments), 5)
	run([]string{"aborted"}, kgo.TryAbort)
	run(payments, kgo.TryCommit)
	c.acknowledged.Payments = append(c.acknowledged.Payments, payments...)
}

// acceptJobs must be handed the new jobs, and none that the group has accepted before.
func (c *clients) acceptJobs() {
	jobs := numbered("job-", int(c.acknowledged.Accepted), 10)
	c.produce(c.plain, jobsTopic, jobs)
	if c.shareConsumer == nil {
		c.joinShareGroup()
	}
	var delivered []string
	for len(delivered) < len(jobs) {
		fetches := c.shareConsumer.PollFetches(c.ctx)
		require.NoError(c, fetches.Err())
		for record := range fetches.RecordsAll() {
			delivered = append(delivered, string(record.Value))
			record.Ack(kgo.AckAccept)
		}
	}
	require.NoError(c, c.shareConsumer.FlushAcks(c.ctx))
	require.Equal(c, jobs, delivered)
	c.acknowledged.Accepted += int64(len(jobs))
}

func (c *clients) joinShareGroup() {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: shareGroup,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	response, err := request.RequestWith(c.ctx, c.plain)
	require.NoError(c, err)
	require.NoError(c, kerr.ErrorForCode(response.Resources[0].ErrorCode))
	c.shareConsumer = c.connect(kgo.ShareGroup(shareGroup), kgo.ConsumeTopics(jobsTopic),
		kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
			assert.True(c, results.Ok(), fmt.Sprint(results))
		}))
}
