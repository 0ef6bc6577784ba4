package endtoend

import (
	"encoding/binary"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

type dispatchLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *dispatchLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *dispatchLog) count(text string) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return strings.Count(l.text.String(), text)
}

func namedAPIVersions() *kmsg.ApiVersionsRequest {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "a-client", "1.0"
	return request
}

func TestApiVersionsAnswersAtEveryVersion(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	for version := range int16(6) {
		response := wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, version, namedAPIVersions())
		require.Zero(t, response.ErrorCode)
		require.Equal(t, kmsg.ApiVersionsResponseApiKey{ApiKey: 0, MinVersion: 0, MaxVersion: 13}, response.ApiKeys[0],
			"older librdkafka compresses only if Produce starts at v0")
		require.Equal(t, version >= 3, response.FinalizedFeaturesEpoch >= 0)
		startsAtZero := false
		for _, feature := range response.SupportedFeatures {
			startsAtZero = startsAtZero || feature.MinVersion == 0
		}
		require.Equal(t, version >= 4, startsAtZero)
	}
}

func TestApiVersionsFromANewerClientIsAnsweredInV0(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	request := namedAPIVersions()
	request.Version = 99
	require.NoError(t, conn.Send(request))
	reply := make([]byte, 20)
	_, err := io.ReadFull(conn, reply)
	require.NoError(t, err)
	require.Equal(t, []byte{0, 0, 0, 16, 0, 0, 0, 1, 0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 5}, reply)
	require.Zero(t, wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, 5, request).ErrorCode, "the connection stays open")
}

func TestApiVersionsChecksTheClientsNameAndTheNodeItExpects(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	clusterID := wiretest.Ask[*kmsg.MetadataResponse](t, conn, 12, kmsg.NewPtrMetadataRequest()).ClusterID
	ask := func(name string, cluster *string, node int32) error {
		request := namedAPIVersions()
		request.ClientSoftwareName, request.ClusterID, request.NodeID = name, cluster, node
		return kerr.ErrorForCode(wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, 5, request).ErrorCode)
	}
	require.NoError(t, ask("ok", clusterID, 1))
	require.ErrorIs(t, ask("ok", clusterID, 2), kerr.RebootstrapRequired)
	require.ErrorIs(t, ask("ok", new("another"), 1), kerr.RebootstrapRequired)
	require.ErrorIs(t, ask("ok", nil, 1), kerr.InvalidRequest)
	for _, name := range []string{"", "two words", "ends-"} {
		require.ErrorIs(t, ask(name, nil, -1), kerr.InvalidRequest)
	}
}

func TestRequestThatCannotBeServedClosesItsConnectionWithOneLine(t *testing.T) {
	t.Parallel()
	log := new(dispatchLog)
	address := brokertest.Start(t, brokertest.Log(log, "warn")).Addrs()[0]
	frameOf := func(request kmsg.Request) []byte { return kmsg.NewRequestFormatter().AppendRequest(nil, request, 1) }
	cut := frameOf(&kmsg.FetchRequest{Version: 11})[:20]
	binary.BigEndian.PutUint32(cut, 16)

	for reason, frame := range map[string][]byte{
		"Produce v2":           frameOf(&kmsg.ProduceRequest{Version: 2}),
		"Metadata v99":         frameOf(&kmsg.MetadataRequest{Version: 99}),
		"API 4 (LeaderAndISR)": frameOf(new(kmsg.LeaderAndISRRequest)),
		"API 32000":            frameOf(new(peer.UpgradeRequest)),
		"cannot be read":       cut,
	} {
		conn := wiretest.Dial(t, address)
		_, err := conn.Write(frame)
		require.NoError(t, err)
		_, err = conn.Receive(new(kmsg.MetadataRequest))
		require.ErrorIs(t, err, io.EOF, reason)
		require.Equal(t, 1, log.count(reason), reason)
	}
}

func TestRefusalsAreLoggedOnceForEachClientAndTraceLogsEveryRequest(t *testing.T) {
	t.Parallel()
	log := new(dispatchLog)
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Log(log, "trace")).Addrs()[0])
	for _, conn.ClientID = range []string{"noisy", "noisy", "noisy", "quiet"} {
		wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, 3, kmsg.NewPtrApiVersionsRequest())
	}
	require.Equal(t, 2, log.count(`"refused a request"`))
	require.Equal(t, 2, log.count(`"code":"INVALID_REQUEST"`))
	require.Equal(t, 4, log.count(`"message":"request"`))
}
