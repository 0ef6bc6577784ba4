package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const dumpClass = "org.apache.kafka.tools.DumpLogSegments"

// dumpAll calls Kafka's DumpLogSegments once for each list of arguments, all in one JVM.
func dumpAll(t *testing.T, calls map[string][]string) map[string]string {
	var names []string
	var input bytes.Buffer
	for name, args := range calls {
		names = append(names, name)
		require.NoError(t, json.NewEncoder(&input).Encode(map[string]any{"class": dumpClass, "args": args, "stdin": ""}))
	}
	toolbox := rig.Java(rig.CompileJava(t, rig.KafkaClasspath(t), filepath.Join("..", "tools", "Toolbox.java")), "Toolbox")
	toolbox.Stdin = &input
	results := json.NewDecoder(strings.NewReader(rig.Run(t, toolbox)))
	outputs := map[string]string{}
	for _, name := range names {
		var result struct {
			Status int
			Output string
		}
		require.NoError(t, results.Decode(&result))
		require.Zero(t, result.Status, "%s: %s", name, result.Output)
		outputs[name] = result.Output
	}
	return outputs
}

func TestKafkasToolReadsWhatKlammWrote(t *testing.T) {
	klamm := rig.StartKlamm(t, rig.Options{Settings: settings}).Nodes[0]
	fill(t, klamm)
	require.NoError(t, klamm.Stop())
	journals, _ := filepath.Glob(filepath.Join(klamm.Dir, "klamm-journal*"))
	require.Empty(t, journals, "an orderly stop leaves only files that Kafka's tools can read")
	glob := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(klamm.Dir, pattern))
		require.NotEmpty(t, paths, pattern)
		return paths
	}
	of := func(pattern string, flags ...string) []string {
		return append(flags, "--files", strings.Join(glob(pattern), ","))
	}
	out := dumpAll(t, map[string][]string{
		"codecs":       of("codecs-0/*.log", "--print-data-log"),
		"transactions": of("transactions-0/*.log", "--print-data-log"),
		"compacted":    of("compacted-0/*.log", "--print-data-log"),
		"offsets":      of("__consumer_offsets-*/*.log", "--offsets-decoder"),
		"states":       of("__transaction_state-*/*.log", "--transaction-log-decoder"),
		"sanity":       of("*/*.index", "--index-sanity-check"),
		"time sanity":  of("*/*.timeindex", "--index-sanity-check"),
		"index":        of("*/*.index"),
		"time index":   of("*/*.timeindex"),
		"aborts":       of("*/*.txnindex"),
		"producers":    of("transactions-0/*.snapshot"),
	})
	for name, text := range out {
		assert.NotRegexp(t, `(?i)isvalid: false|mismatch|out of order|not found|invalid bytes|exception|corrupt|error`, text, name)
	}

	for codec := range codecs {
		assert.Equal(t, recordsPerCodec, strings.Count(out["codecs"], "compresscodec: "+codec), codec)
		assert.Equal(t, recordsPerCodec, strings.Count(out["codecs"], "payload: "+strings.Repeat(codec, 100)), codec)
	}
	// The tool takes every segment to follow offset -1, so only other gaps count.
	assert.NotRegexp(t, `\s\d+ is followed by`, out["codecs"])
	assert.Regexp(t, `(?s)payload: aborted.*payload: committed.*endTxnMarker: ABORT.*endTxnMarker: COMMIT.*payload: open`, out["transactions"])
	assert.Equal(t, compactedKeys+1, strings.Count(out["compacted"], "payload: "))
	assert.Contains(t, out["compacted"], "key: 4 payload: 14")
	assert.Regexp(t, `"group":"billing","topic":"codecs".*"offset":17,.*"metadata":"a note"`, out["offsets"])
	for _, group := range []string{"classic", "modern", "exact"} {
		assert.Regexp(t, fmt.Sprintf(`"group":"%s","topic":"codecs".*"offset":[35],`, group), out["offsets"])
	}
	assert.Regexp(t, `"group":"classic".*"protocolType":"consumer"`, out["offsets"])
	assert.Regexp(t, `"groupId":"modern".*"subscribedTopicNames":\["codecs"\]`, out["offsets"])
	for id, state := range map[string]string{"dawdler": "Ongoing", "committer": "CompleteCommit", "aborter": "CompleteAbort"} {
		assert.Regexp(t, fmt.Sprintf(`"transactionalId":"%s".*"transactionStatus":"%s"`, id, state), out["states"])
	}
	assert.Equal(t, len(glob("*/*.index")), strings.Count(out["sanity"], "passed sanity check")+strings.Count(out["sanity"], "is empty"), out["sanity"])
	assert.Equal(t, len(glob("*/*.timeindex")), strings.Count(out["time sanity"], "passed sanity check"), out["time sanity"])
	assert.Greater(t, strings.Count(out["index"], "position: "), 30)
	assert.Greater(t, strings.Count(out["time index"], "timestamp: "), 30)
	assert.Regexp(t, `firstOffset: 0 lastOffset: [89] `, out["aborts"])
	assert.Contains(t, out["producers"], "currentTxnFirstOffset: OptionalLong[10]")
}
