package applications

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// restAPI is a Connect worker's REST API.
type restAPI struct {
	t    *testing.T
	addr string
}

// call returns the status and the body of the reply, or 0 if the worker gave none.
func (r restAPI) call(method, path string, settings map[string]string) (int, string) {
	var body bytes.Buffer
	if settings != nil {
		require.NoError(r.t, json.NewEncoder(&body).Encode(settings))
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.addr+path, &body)
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: rig.Patience}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return response.StatusCode, string(text)
}

func TestConnectCopiesAFileExactlyOnceAcrossARestart(t *testing.T) {
	classpath := rig.Maven(t, logger, "org.apache.kafka:connect-runtime:"+connectVersion, "org.apache.kafka:connect-file:"+connectVersion)
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3})
	c := topicsOf(t, cluster)
	api := restAPI{t: t, addr: rig.FreeAddress(t)}
	properties := writeProperties(t,
		"bootstrap.servers="+cluster.Bootstrap(),
		"listeners=http://"+api.addr,
		"group.id=connect",
		"config.storage.topic=connect-configs",
		"offset.storage.topic=connect-offsets",
		"status.storage.topic=connect-status",
		"key.converter=org.apache.kafka.connect.storage.StringConverter",
		"value.converter=org.apache.kafka.connect.storage.StringConverter",
		"exactly.once.source.support=enabled",
		"offset.flush.interval.ms=500",
		"scheduled.rebalance.max.delay.ms=0",
		"plugin.discovery=service_load")
	start := func() *rig.Process {
		worker := rig.Start(t, "the worker", rig.Java(classpath, logWarnings, "org.apache.kafka.connect.cli.ConnectDistributed", properties))
		worker.Await("the worker to be healthy", func() bool {
			status, _ := api.call(http.MethodGet, "/health", nil)
			return status == http.StatusOK
		})
		return worker
	}
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	source, err := os.Create(in)
	require.NoError(t, err)
	defer source.Close()
	var lines []string
	copyLines := func(worker *rig.Process) {
		more := numbered("line", len(lines), 1000)
		lines = append(lines, more...)
		_, err := source.WriteString(strings.Join(more, "\n") + "\n")
		require.NoError(t, err)
		var copied []byte
		worker.Await("the sink to write the last line", func() bool {
			copied, _ = os.ReadFile(out)
			return bytes.HasSuffix(copied, []byte(lines[len(lines)-1]+"\n"))
		})
		require.Equal(t, lines, strings.Fields(string(copied)))
	}

	worker := start()
	for name, settings := range map[string]map[string]string{
		"source": {
			"connector.class": "FileStreamSource", "file": in, "topic": "lines", "exactly.once.support": "required",
			"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "3",
		},
		"sink": {"connector.class": "FileStreamSink", "file": out, "topics": "lines", "consumer.override.isolation.level": "read_committed"},
	} {
		worker.Await("the "+name+" to be created", func() bool {
			// Connect asks its callers to come again while it rebalances.
			status, body := api.call(http.MethodPut, "/connectors/"+name+"/config", settings)
			require.Contains(t, []int{http.StatusCreated, http.StatusConflict}, status, body)
			return status == http.StatusCreated
		})
	}
	copyLines(worker)
	worker.Await("the source's offset", func() bool {
		_, body := api.call(http.MethodGet, "/connectors/source/offsets", nil)
		return strings.Contains(body, `"position":11000`)
	})

	// All that the next worker knows, it reads from Klamm.
	_ = worker.Stop() // A JVM's status after SIGTERM is 143.
	worker = start()
	copyLines(worker)
	for _, name := range []string{"source", "sink"} {
		worker.Await("the "+name+" and its task to be reported running", func() bool {
			_, body := api.call(http.MethodGet, "/connectors/"+name+"/status", nil)
			return strings.Count(body, `"state":"RUNNING"`) == 2
		})
	}
	require.Equal(t, lines, sortedValues(c.read("lines", kgo.ReadCommitted())))
}
