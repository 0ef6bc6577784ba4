package clients

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var onKafka = flag.Bool("kafka", false, "run the scenarios on Apache Kafka")

type client struct {
	name, version string
	// short says that the client is the one of its family that runs with -short.
	short bool
	// lacks names the scenarios for which the library has no call.
	lacks   []string
	install func(t *testing.T, version string) driver
}

// The Go versions are pinned by go.mod, the others by requirements.txt and
// package.json; kcat is Debian's.
var clients = []client{
	{name: "java", version: rig.KafkaVersion, short: true, install: installJava},
	{name: "java-2", version: "2.8.2", install: installJava},
	{name: "franz-go", version: "1.22.3", install: inProcess(franzGo)},
	{name: "sarama", version: "1.62.0", short: true, lacks: []string{"regex"}, install: inProcess(saramaDriver)},
	{name: "kafka-go", version: "0.4.51", short: true, lacks: []string{"regex", "transactions", "read-committed", "OAUTHBEARER"}, install: inProcess(kafkaGo)},
	{name: "kcat", version: "1.7.1", short: true, lacks: []string{"admin", "transactions"}, install: inProcess(kcat)},
	{name: "confluent-kafka", version: "2.16.1", install: installPython("confluent.py")},
	{name: "kafka-python", version: "3.0.12", install: installPython("pure.py")},
	{name: "aiokafka", version: "0.14.0", short: true, install: installPython("aio.py")},
	{name: "kafkajs", version: "2.2.4", short: true, lacks: []string{"lz4", "zstd"}, install: installNode},
}

func TestClients(t *testing.T) {
	b := startBroker(t)
	for _, c := range clients {
		if testing.Short() && !c.short {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			drive := c.install(t, c.version)
			for _, s := range scenarios {
				if !slices.Contains(c.lacks, s.name) {
					t.Run(s.name, func(t *testing.T) {
						t.Parallel()
						s.play(&stage{T: t, broker: b, drive: drive, name: c.name + "." + s.name})
					})
				}
			}
		})
	}
}

func TestDocsListEveryClient(t *testing.T) {
	table := "| Client | Version | Scenarios that the library has no call for |\n|---|---|---|\n"
	for _, c := range clients {
		table += "| " + c.name + " | " + c.version + " | " + strings.Join(c.lacks, ", ") + " |\n"
	}
	page, err := os.ReadFile(filepath.Join(rig.Checkout(t), "docs", "compatibility.md"))
	require.NoError(t, err)
	require.True(t, strings.Contains(string(page), table), "docs/compatibility.md should hold:\n%s", table)
}

func inProcess(d driver) func(*testing.T, string) driver {
	return func(*testing.T, string) driver { return d }
}

func installJava(t *testing.T, version string) driver {
	libraries := rig.Maven(t, "org.apache.kafka:kafka-clients:"+version, "com.fasterxml.jackson.core:jackson-databind:2.19.0")
	return program(rig.Java(rig.CompileJava(t, libraries, "java/Driver.java"), "Driver"))
}

func installPython(script string) func(*testing.T, string) driver {
	return func(t *testing.T, _ string) driver {
		return program(exec.Command(rig.Python(t, "python/requirements.txt"), "-B", filepath.Join("python", script)))
	}
}

func installNode(t *testing.T, _ string) driver {
	return program(rig.NodeJS(t, "node/package.json", "node/driver.cjs"))
}
