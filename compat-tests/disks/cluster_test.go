package disks

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestMain(m *testing.M) { rig.RunInMountNamespace(m) }

// cluster is brokers that each have a disk and an HTTP port.
type cluster struct {
	*testing.T
	*rig.Cluster
	disks map[int32]*rig.Disk
	http  map[int32]string
	admin *kadm.Client
}

func startCluster(t *testing.T, nodes int) *cluster {
	c := &cluster{T: t, disks: map[int32]*rig.Disk{}, http: map[int32]string{}}
	c.Cluster = rig.StartKlamm(t, rig.Options{Nodes: nodes, Prepare: func(node *rig.Node) {
		// No blocks are kept for root, whom the brokers run as, and there are inodes for many partitions.
		c.disks[node.ID], c.http[node.ID] = rig.NewDisk(t, "errors=remount-ro", "-m", "0", "-N", "120000"), rig.FreeAddress(t)
		node.Settings["log.dirs"] = c.disks[node.ID].DataDir()
		binary := rig.Binary(t)
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command(binary, "serve", properties, "--http", c.http[node.ID])
		}
	}})
	c.admin = kadm.NewClient(c.client())
	return c
}

func (c *cluster) node(id int32) *rig.Node { return c.Nodes[id-1] }

// client is as patient with a request as Java's is, so that no timeout of its own moves it on.
func (c *cluster) client(options ...kgo.Opt) *kgo.Client {
	return rig.Client(c, c.Addrs(), append(options, kgo.ProduceRequestTimeout(30*time.Second), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

func (c *cluster) bounded() context.Context {
	ctx, cancel := context.WithTimeout(c.Context(), rig.Patience/2)
	c.Cleanup(cancel)
	return ctx
}

func (c *cluster) until(what string, holds func() bool) {
	c.Helper()
	require.Eventually(c, holds, rig.Patience/2, 50*time.Millisecond, what)
}

func (c *cluster) ask(id int32, request kmsg.Request) (kmsg.Response, error) {
	socket, err := net.Dial("tcp", c.node(id).Addr)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return wiretest.New(socket).Request(request)
}

// partitions returns a topic's partitions as one broker sees them.
func (c *cluster) partitions(id int32, topic string) []kmsg.MetadataResponseTopicPartition {
	response, err := c.ask(id, &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	if err != nil {
		return nil
	}
	return response.(*kmsg.MetadataResponse).Topics[0].Partitions
}

func (c *cluster) activeController() int32 {
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}}
	response, err := c.ask(1, request)
	require.NoError(c, err)
	return response.(*kmsg.DescribeQuorumResponse).Topics[0].Partitions[0].LeaderID
}

func (c *cluster) createTopic(name string, partitions int32, replicas int16) {
	_, err := c.admin.CreateTopic(c.bounded(), partitions, replicas, nil, name)
	require.NoError(c, err)
}

func (c *cluster) doctor(id int32) string {
	response, err := http.Get("http://" + c.http[id] + "/api/v1/doctor")
	require.NoError(c, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	return string(body)
}

// freeze hangs every write to a broker's disk, until thaw or the test's end.
func (c *cluster) freeze(id int32) (thaw func()) {
	rig.Run(c, exec.Command("fsfreeze", "--freeze", c.disks[id].Dir))
	thaw = sync.OnceFunc(func() { rig.Run(c, exec.Command("fsfreeze", "--unfreeze", c.disks[id].Dir)) })
	c.Cleanup(thaw)
	return thaw
}

// makeReadOnly has ext4 do what it does on finding an error. A plain remount is refused while files are open.
func (c *cluster) makeReadOnly(id int32) {
	device, err := exec.Command("findmnt", "--noheadings", "--output", "SOURCE", c.disks[id].Dir).Output()
	require.NoError(c, err)
	trigger := filepath.Join("/sys/fs/ext4", filepath.Base(strings.TrimSpace(string(device))), "trigger_fs_error")
	require.NoError(c, os.WriteFile(trigger, []byte("test"), 0))
	require.Error(c, os.WriteFile(filepath.Join(c.disks[id].Dir, "probe"), nil, 0o600))
}

// produce writes a record to each of a topic's first partitions.
func (c *cluster) produce(client *kgo.Client, topic string, partitions int32, value int) {
	var records []*kgo.Record
	for partition := range partitions {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(strconv.Itoa(value))})
	}
	require.NoError(c, client.ProduceSync(c.bounded(), records...).FirstErr())
}

// consume returns the first so many values of a topic, by partition, as a new group that commits them.
func (c *cluster) consume(group, topic string, count int) map[int32][]string {
	consumer := c.client(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	defer consumer.Close()
	values, ctx := map[int32][]string{}, c.bounded()
	for count > 0 {
		fetches := consumer.PollFetches(ctx)
		require.NoError(c, ctx.Err())
		for _, record := range fetches.Records() {
			values[record.Partition], count = append(values[record.Partition], string(record.Value)), count-1
		}
	}
	require.NoError(c, consumer.CommitUncommittedOffsets(ctx))
	return values
}
