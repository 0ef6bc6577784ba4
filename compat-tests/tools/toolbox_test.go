package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/reference"
)

// classes has the main class behind each kafka-NAME.sh.
var classes = map[string]string{
	"acls":                "org.apache.kafka.tools.AclCommand",
	"broker-api-versions": "org.apache.kafka.tools.BrokerApiVersionsCommand",
	"cluster":             "org.apache.kafka.tools.ClusterTool",
	"configs":             "org.apache.kafka.tools.ConfigCommand",
	"console-consumer":    "org.apache.kafka.tools.consumer.ConsoleConsumer",
	"console-producer":    "org.apache.kafka.tools.ConsoleProducer",
	"consumer-groups":     "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
	"consumer-perf-test":  "org.apache.kafka.tools.ConsumerPerformance",
	"delete-records":      "org.apache.kafka.tools.DeleteRecordsCommand",
	"features":            "org.apache.kafka.tools.FeatureCommand",
	"get-offsets":         "org.apache.kafka.tools.GetOffsetShell",
	"leader-election":     "org.apache.kafka.tools.LeaderElectionCommand",
	"log-dirs":            "org.apache.kafka.tools.LogDirsCommand",
	"metadata-quorum":     "org.apache.kafka.tools.MetadataQuorumCommand",
	"producer-perf-test":  "org.apache.kafka.tools.ProducerPerformance",
	"reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
	"streams-groups":      "org.apache.kafka.tools.streams.StreamsGroupCommand",
	"topics":              "org.apache.kafka.tools.TopicCommand",
}

// A step is one command line, run against each cluster.
type step struct {
	// command is the tool's name and its arguments, split at spaces. In it $B is
	// --bootstrap-server with the address, $C the same for the controllers, and
	// $FILE the path of a file that holds file.
	command     string
	stdin, file string
	// want matches part of the output, so that two wrong answers cannot agree.
	want   string
	status int
	// awaits marks a command that changes nothing and shows the outcome of an
	// earlier one. It is repeated until that has reached whichever broker it asks.
	awaits bool
	// masked matches what must differ between two clusters.
	masked string
	// differs is set where Klamm answers otherwise on purpose.
	differs *difference
}

// difference holds a step to one of reference.Differences.
type difference struct {
	name string
	// kafka and klamm are the line that only that broker has, if any.
	kafka, klamm string
}

// without returns output less a line, which it must have.
func (d *difference) without(t *testing.T, output []string, line string) []string {
	require.True(t, slices.ContainsFunc(reference.Differences, func(listed reference.Difference) bool { return listed.Name == d.name }), "%s is not listed", d.name)
	if line != "" {
		assert.Contains(t, output, line, "the difference %s", d.name)
	}
	return slices.DeleteFunc(output, func(other string) bool { return other == line })
}

// toolbox is a running Toolbox.java.
type toolbox struct {
	calls   *json.Encoder
	results *json.Decoder
	pipe    *os.File
}

func startToolbox(t *testing.T) *toolbox {
	cmd := rig.Java(rig.CompileJava(t, rig.KafkaClasspath(t), "Toolbox.java"), "Toolbox")
	calls, err := cmd.StdinPipe()
	require.NoError(t, err)
	results, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _ = results.Close() })
	cmd.Stdout = writer
	rig.Start(t, "the tools", cmd)
	require.NoError(t, writer.Close())
	return &toolbox{calls: json.NewEncoder(calls), results: json.NewDecoder(results), pipe: results}
}

// run returns a step's output, in a form that another cluster's can be compared with.
func (b *toolbox) run(t *testing.T, cluster *rig.Cluster, s step) []string {
	file := filepath.Join(t.TempDir(), "input.json")
	require.NoError(t, os.WriteFile(file, []byte(s.file), 0o600))
	words := strings.Fields(strings.NewReplacer(
		"$B", "--bootstrap-server "+cluster.Addrs()[0],
		"$C", "--bootstrap-controller "+cluster.ListenerAddrs("CONTROLLER")[0],
		"$FILE", file,
	).Replace(s.command))

	for deadline := time.Now().Add(rig.Patience / 6); ; time.Sleep(200 * time.Millisecond) {
		var result struct {
			Status int
			Output string
		}
		require.NoError(t, b.calls.Encode(map[string]any{"class": classes[words[0]], "args": words[1:], "stdin": s.stdin}))
		require.NoError(t, b.pipe.SetReadDeadline(time.Now().Add(rig.Patience)))
		require.NoError(t, b.results.Decode(&result))
		if result.Status == s.status && regexp.MustCompile(s.want).MatchString(result.Output) {
			return normalize(result.Output, cluster, s.masked)
		}
		if !s.awaits || time.Now().After(deadline) {
			t.Errorf("%s\nshould end with %d and print %q, but ended with %d:\n%.3000s", words, s.status, s.want, result.Status, result.Output)
			return nil
		}
	}
}

var (
	topicID   = regexp.MustCompile(`TopicId: \S+`)
	exception = regexp.MustCompile(`org\.apache\.kafka\.common\.errors\.\w+`)
)

// normalize masks addresses, paths and ids, and sorts the lines, which the
// tools print in the order of their hash tables.
func normalize(output string, cluster *rig.Cluster, masked string) (lines []string) {
	for _, node := range cluster.Nodes {
		output = strings.ReplaceAll(output, node.Dir, fmt.Sprint("DIR", node.ID))
		for name, address := range node.Listeners {
			output = regexp.MustCompile(`\b`+address[strings.LastIndex(address, ":")+1:]+`\b`).ReplaceAllString(output, fmt.Sprint(name, node.ID))
		}
	}
	output = topicID.ReplaceAllString(output, "TopicId: _")
	if masked != "" {
		output = regexp.MustCompile(masked).ReplaceAllString(output, "_")
	}
	// Of a refusal only the kind is compared, since each broker has its own words.
	if kinds := exception.FindAllString(output, -1); kinds != nil {
		return kinds[:1]
	}
	for line := range strings.Lines(output) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
