package files

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestImportServesWhatKafkaServed(t *testing.T) {
	versions := []string{rig.KafkaVersion}
	if !testing.Short() {
		versions = append(versions, "3.9.1")
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { testImport(t, version) })
	}
}

func testImport(t *testing.T, version string) {
	kafka := rig.StartKafka(t, rig.Options{KafkaVersion: version, Settings: settings}).Nodes[0]
	klamm := rig.NewKlamm(t, rig.Options{Settings: settings, Listeners: map[string]string{"SASL": "SASL_PLAINTEXT"}}).Nodes[0]
	klamm.Settings["sasl.enabled.mechanisms"] = "SCRAM-SHA-512"
	fill(t, kafka)
	want := observe(t, kafka)
	require.Equal(t, []int64{6, 10, 10}, want["trimmed bounds"])
	require.Equal(t, []int64{0, 10, 14}, want["transactions bounds"])
	assert.Contains(t, refusal(t, "import", kafka.Dir, "--data-dir", klamm.Dir), "a Kafka is running")
	require.EqualError(t, kafka.Stop(), "exit status 143", "which is the JVM's after a clean stop")
	snapshots, _ := filepath.Glob(filepath.Join(kafka.Dir, "__cluster_metadata-0", "*[1-9]*-*.checkpoint"))
	require.NotEmpty(t, snapshots, "Kafka has taken a snapshot of its metadata")

	before := fingerprint(t, kafka.Dir)
	assert.Contains(t, refusal(t, "serve", "--data-dir", kafka.Dir, "--listen", "127.0.0.1:0", "--http", "off"), "klamm import "+kafka.Dir)
	t.Log(rig.Run(t, exec.Command(rig.Binary(t), "import", kafka.Dir, "--data-dir", klamm.Dir)))
	assert.Equal(t, before, fingerprint(t, kafka.Dir), "Kafka's directory is unchanged")

	klamm.Start()
	got := observe(t, klamm)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	for name := range want {
		assert.Equal(t, want[name], got[name], name)
	}

	// A successor fences the open transaction, as it would have in Kafka.
	successor := rig.Client(t, []string{klamm.Addr}, kgo.TransactionalID("dawdler"))
	require.NoError(t, successor.BeginTransaction())
	last, err := successor.ProduceSync(patient(t), &kgo.Record{Topic: "transactions", Value: []byte("after")}).First()
	require.NoError(t, err)
	require.NoError(t, successor.EndTransaction(patient(t), kgo.TryCommit))
	var values []string
	for _, record := range read(t, klamm, "transactions", last.Offset+1, kgo.ReadCommitted()) {
		if !record.Attrs.IsControl() {
			values = append(values, string(record.Value))
		}
	}
	assert.Equal(t, []string{"committed", "committed", "committed", "committed", "after"}, values)

	ann := rig.Client(t, []string{klamm.Listeners["SASL"]}, kgo.SASL(scram.Auth{User: "ann", Pass: "secret"}.AsSha512Mechanism()), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	last, err = ann.ProduceSync(patient(t), &kgo.Record{Topic: "codecs"}).First()
	require.NoError(t, err, "Kafka's credential and ACL let her in")
	records := read(t, klamm, "codecs", last.Offset+1, kgo.ReadCommitted())
	for _, old := range records[:len(records)-1] {
		assert.Greater(t, last.ProducerID, old.ProducerID)
		assert.Greater(t, records[len(records)-1].LeaderEpoch, old.LeaderEpoch)
	}
	require.NoError(t, klamm.Stop())
	assert.NotRegexp(t, `(?i)unclean|offline`, klamm.Log())
}

// refusal runs a command of Klamm's that must fail, and returns what it said.
func refusal(t *testing.T, args ...string) string {
	output, err := exec.CommandContext(patient(t), rig.Binary(t), args...).CombinedOutput()
	require.EqualError(t, err, "exit status 1", "%s", output)
	return string(output)
}

func fingerprint(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // a directory has none
			files[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return files
}
