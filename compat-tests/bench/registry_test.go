package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

// registryBroker is a lone broker with its HTTP port on.
type registryBroker struct {
	node     *rig.Node
	httpAddr string
	api      *sr.Client
	schemas  int
}

func (b *registryBroker) server() *server {
	return fromCluster(klamm, &rig.Cluster{Nodes: []*rig.Node{b.node}})
}

// registryTable collects rows, and fails the test on each that misses its target.
type registryTable struct{ strings.Builder }

func (table *registryTable) add(t *testing.T, label, unit string, base, measured []float64, verdict float64, target string, met bool) {
	fmt.Fprintf(table, "| %s | %s | %s | %s | %s | %s |\n", label, unit, figure(measured), figure(base), threeDigits(verdict), target)
	assert.True(t, met, "%s: %s misses the target of %s", label, threeDigits(verdict), target)
}

func TestRegistry(t *testing.T) {
	var table registryTable
	t.Run("lookup", func(t *testing.T) { lookupByID(t, &table) })
	t.Run("load", func(t *testing.T) { loadSchemas(t, &table) })
	t.Run("validation", func(t *testing.T) { validateIDs(t, &table) })
	fmt.Printf("\n| Workload | Unit | Measured | Beside | Result | Target |\n|---|---|--:|--:|--:|--:|\n%s\n", &table)
}

// alternate gives two workloads short turns, and returns their figures and the median of the second over the first.
func alternate(turn func(second bool, length time.Duration) float64) (first, second []float64, ratio float64) {
	var ratios []float64
	for round := -1; round < 12**rounds; round++ {
		figures := map[bool]float64{}
		for _, side := range []bool{round%2 == 0, round%2 != 0} {
			figures[side] = turn(side, *turnTime/12)
		}
		if round >= 0 { // the first warms up
			first, second, ratios = append(first, figures[false]), append(second, figures[true]), append(ratios, figures[true]/figures[false])
		}
	}
	return first, second, median(ratios)
}

// avroSchema is a record of a dozen fields, and about 700 bytes.
func avroSchema(id int) string {
	var fields []string
	for i := range 12 {
		fields = append(fields, fmt.Sprintf(`{"name":"field_%d","type":["null","string"],"default":null}`, i))
	}
	return fmt.Sprintf(`{"type":"record","name":"Event%d","namespace":"shop","fields":[%s]}`, id, strings.Join(fields, ","))
}

// startRegistry fills the registry's topic as a mirror would, with ten versions to a subject.
func startRegistry(t *testing.T, schemas int) *registryBroker {
	b, options := &registryBroker{httpAddr: rig.FreeAddress(t), schemas: schemas}, unsyncedOptions(1)
	options.Args = []string{"--http", b.httpAddr}
	b.node = rig.StartKlamm(t, options).Nodes[0]
	var err error
	b.api, err = sr.NewClient(sr.URLs("http://"+b.httpAddr+"/registry"), sr.HTTPClient(&http.Client{Timeout: rig.Patience}))
	require.NoError(t, err)

	client := rig.Client(t, []string{b.node.Addr}, kgo.ProducerBatchCompression(kgo.NoCompression()))
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, protocol.SchemasTopic)
	require.NoError(t, err)
	var records []*kgo.Record
	for i := range schemas {
		version := fmt.Sprintf(`"subject":"topic-%d-value","version":%d`, i/10, i%10+1)
		text, err := json.Marshal(avroSchema(i + 1))
		require.NoError(t, err)
		records = append(records, &kgo.Record{
			Topic: protocol.SchemasTopic, Key: fmt.Appendf(nil, `{"keytype":"SCHEMA",%s,"magic":1}`, version),
			Value: fmt.Appendf(nil, `{%s,"id":%d,"schema":%s,"deleted":false}`, version, i+1, text),
		})
	}
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
	client.Close()
	return b
}

// awaitLast returns once the registry serves the last of its schemas.
func (b *registryBroker) awaitLast(t *testing.T) {
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(2 * time.Millisecond) {
		found, err := b.api.SchemaByID(t.Context(), b.schemas)
		if err == nil {
			require.Equal(t, avroSchema(b.schemas), found.Schema)
			return
		}
		require.True(t, time.Now().Before(deadline), err)
	}
}

func loadSchemas(t *testing.T, table *registryTable) {
	brokers, seconds := []*registryBroker{startRegistry(t, 10_000), startRegistry(t, 100_000)}, make([][]float64, 2)
	for _, b := range brokers {
		require.NoError(t, b.node.Stop())
	}
	for range min(*rounds, 3) {
		for i, b := range brokers {
			began := time.Now()
			b.node.Launch()
			b.awaitLast(t)
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
			subjects, err := b.api.Subjects(t.Context())
			require.NoError(t, err)
			require.Len(t, subjects, b.schemas/10)
			require.NoError(t, b.node.Stop())
		}
	}
	for i, limit := range []float64{1, 10} {
		took := median(seconds[i])
		table.add(t, fmt.Sprintf("Start, and load %d schemas", brokers[i].schemas), "s", nil, seconds[i], took, fmt.Sprintf("< %g s", limit), took < limit)
	}
}

func lookupByID(t *testing.T, table *registryTable) {
	const connections = 4
	b := startRegistry(t, 10_000)
	b.awaitLast(t)
	request := func(path string) []byte {
		return fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, b.httpAddr)
	}
	lookups := make([]httpExchange, b.schemas)
	for i := range lookups {
		id := 1 + i*7919%b.schemas
		lookups[i] = httpExchange{request(fmt.Sprint("/registry/schemas/ids/", id)), fmt.Appendf(nil, `Event%d\"`, id)}
	}
	var pipes []*pipe
	for range connections {
		pipes = append(pipes, dial(t, b.httpAddr))
	}
	var sent atomic.Int64
	health, lookup, ratio := alternate(func(lookUp bool, length time.Duration) float64 {
		exchanges := []httpExchange{{request: request("/healthz")}}
		if lookUp {
			exchanges = lookups
		}
		before, began := sent.Load(), time.Now()
		together(t, connections, func(i int) (err error) {
			for body := new(bytes.Buffer); err == nil && time.Since(began) < length; {
				err = exchanges[int(sent.Add(1))%len(exchanges)].over(pipes[i], body)
			}
			return err
		})
		return rate(int(sent.Load()-before), time.Since(began))
	})
	table.add(t, "Lookup by id, beside `/healthz`", "requests/s", health, lookup, ratio, "≥ 0.5", ratio >= 0.5)
}

// httpExchange is an encoded request, and what its answer must contain.
type httpExchange struct{ request, wanted []byte }

func (e httpExchange) over(p *pipe, body *bytes.Buffer) error {
	if _, err := p.Write(e.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(p.reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body.Reset()
	if _, err = io.Copy(body, response.Body); err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(body.Bytes(), e.wanted)) {
		return fmt.Errorf("%q got %s: %s", e.request, response.Status, body)
	}
	return err
}
