package reference_test

import (
	"encoding/binary"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/reference"
)

// startBehindProxy runs a broker whose replies to one API pass through tamper.
func startBehindProxy(t *testing.T, api kmsg.Key, tamper func(reply []byte)) *reference.Cluster {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := brokertest.Start(t).Addrs()[0]

	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = proxy.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			relays.Go(func() { relay(client, address, api, tamper) })
		}
	})
	klamm, err := reference.Klamm(reference.Single, proxy.Addr().String())
	require.NoError(t, err)
	return klamm
}

func relay(client net.Conn, address string, api kmsg.Key, tamper func([]byte)) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	for request := readFrame(client); request != nil; request = readFrame(client) {
		_, _ = server.Write(request)
		reply := readFrame(server)
		if reply != nil && int16(binary.BigEndian.Uint16(request[4:])) == api.Int16() {
			tamper(reply)
		}
		_, _ = client.Write(reply)
	}
}

func readFrame(conn net.Conn) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(conn, frame[4:]); err != nil {
		return nil
	}
	return frame
}

func scriptCalled(t *testing.T, title string) *reference.Script {
	scripts := load(t, reference.Single)
	i := slices.IndexFunc(scripts, func(script *reference.Script) bool { return script.Title == title })
	require.GreaterOrEqual(t, i, 0)
	return scripts[i]
}

func TestAPlantedErrorCodeFailsTheComparison(t *testing.T) {
	script := scriptCalled(t, "Syncs and heartbeats that are refused")
	assert.NoError(t, startBehindProxy(t, kmsg.Heartbeat, func([]byte) {}).Check(script))

	// Up to v3 the code ends the reply; v4 has its tags after it.
	klamm := startBehindProxy(t, kmsg.Heartbeat, func(reply []byte) {
		if last := &reply[len(reply)-1]; int16(*last) == kerr.IllegalGeneration.Code {
			*last = byte(kerr.RebalanceInProgress.Code)
		}
	})
	assert.Regexp(t, `^\[v0,1,2,3\] single/classic_groups.txt:\d+: alice: Heartbeat Generation=@\+1\n`+
		`    ErrorCode is REBALANCE_IN_PROGRESS, not ILLEGAL_GENERATION$`, klamm.Check(script).Error())
}

func check(t *testing.T, klamm *reference.Cluster, text string) error {
	file, err := reference.Parse("test", "== Test\n"+text)
	require.NoError(t, err)
	return klamm.Check(file.Scripts[0])
}

func TestWhatTheComparisonNotices(t *testing.T) {
	klamm := start(t, reference.Single)
	for name, test := range map[string]struct{ script, failure string }{
		"another's id": {"given alice: InitProducerID\nbob: InitProducerID\n  > ProducerID=@alice", "ProducerID is @bob, not @alice"},
		"a message that should be null": {
			"DeleteTopics@5 TopicNames=$t\n  > Topics[Topic=$t ErrorCode=UNKNOWN_TOPIC_OR_PARTITION]", "ErrorMessage of $t is *, not (default)",
		},
		"a list that should be null": {
			"Fetch@12 Topic=$t Partition=0\n  > Topics[Topic=$t Partitions[Partition=0 ErrorCode=UNKNOWN_TOPIC_OR_PARTITION HighWatermark=-1 RecordBatches=empty]]",
			"AbortedTransactions of 0 is empty, not (default)",
		},
		"the order of a list": {
			"FindCoordinator CoordinatorKeys=a,b mask=NodeID,Host,Port\n  > Coordinators[Key=b | Key=a]", "Key is a, not b",
		},
		"a missing recording":       {"InitProducerID", "has no recording"},
		"a scene that is not set":   {"given CreateTopics Topic=..", "failed with"},
		"a difference that is none": {"InitProducerID differs loading ErrorCode\n  > ProducerID=@admin", "ErrorCode does not hold"},
		"a field that is not there": {"Metadata Colour=red", "Metadata has no field Colour"},
	} {
		t.Run(name, func(t *testing.T) { assert.ErrorContains(t, check(t, klamm, test.script), test.failure) })
	}
}

func TestAVersionWithoutAScriptIsReported(t *testing.T) {
	scripts := slices.DeleteFunc(load(t, reference.Setups...), func(script *reference.Script) bool {
		return strings.HasSuffix(script.Path, "operations.txt")
	})
	assert.Contains(t, start(t, reference.Single).Unplayed(scripts), "DescribeLogDirs v1")
}

func TestKlammsRepliesAreNeverRecorded(t *testing.T) {
	assert.ErrorContains(t, start(t, reference.Single).Record(load(t, reference.Single)[0]), "only Kafka's")
}

func TestFilesAreAsTheRecorderWritesThem(t *testing.T) {
	for _, setup := range reference.Setups {
		files, err := reference.Load(os.DirFS("scripts"), setup)
		require.NoError(t, err)
		for _, file := range files {
			text, err := fs.ReadFile(os.DirFS("scripts"), file.Path)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(string(text), "\r\n", "\n"), file.String(), file.Path)
		}
	}
}

func TestASeedAlwaysGivesTheSameScript(t *testing.T) {
	text := reference.Generate(7, 300)
	assert.Equal(t, text, reference.Generate(7, 300))
	assert.NotEqual(t, text, reference.Generate(8, 300))
	_, err := reference.Parse("generated", text)
	assert.NoError(t, err)
}

func FuzzParse(f *testing.F) {
	f.Add("== A\nversions Fetch v4+\nv7+ alice: Fetch@7 Topic=$t &\nalice: reply\n  > v7 A=(a b) B[C=\"]\" | D[E=1]]\n")
	f.Add("== A\ngiven Produce Records=(a\n    b) until !ErrorCode\n  > ok\n")
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := reference.Parse("fuzz", text); err == nil {
			for _, script := range file.Scripts {
				assert.LessOrEqual(t, len(script.Rounds()), 100)
			}
			assert.NotPanics(t, func() { _ = file.String() })
		}
	})
}
