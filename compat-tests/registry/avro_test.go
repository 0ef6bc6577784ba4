package registry

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var seed = flag.Uint64("seed", 1, "the seed of the random Avro schemas")

// opinion is what Apache Avro makes of one schema of a pair.
type opinion struct {
	Text, Error string
	ReadsOther  bool
}

func askApacheAvro(t *testing.T, pairs [][2]string) (opinions [][2]opinion) {
	input, err := json.Marshal(pairs)
	require.NoError(t, err)
	oracle := rig.Java(rig.CompileJava(t, rig.Maven(t, "org.apache.avro:avro:1.12.2"), "AvroOracle.java"), "AvroOracle")
	oracle.Stdin = bytes.NewReader(input)
	require.NoError(t, json.Unmarshal([]byte(rig.Run(t, oracle)), &opinions))
	require.Len(t, opinions, len(pairs))
	return opinions
}

func TestAvroVerdictsAreApacheAvros(t *testing.T) {
	t.Parallel()
	t.Logf("replay with: compat-tests/run registry -run Avro -seed %d", *seed)
	pairs := make([][2]string, 10_000)
	if testing.Short() {
		pairs = pairs[:1000]
	}
	for number := range pairs {
		pairs[number] = avroPair(*seed, number)
	}
	b := startBroker(t, false)
	client := b.at(b.httpURL).client(t)
	verdicts, invalid, differences := map[bool]int{}, 0, 0
	for number, opinions := range askApacheAvro(t, pairs) {
		pair, agrees := pairs[number], true
		subject := func(side int) string { return fmt.Sprint("pair-", number, "-", side) }
		for side, expected := range opinions {
			agrees = storesAsJava(t, client, subject(side), pair[side], expected) && agrees
		}
		if opinions[0].Error != "" || opinions[1].Error != "" {
			invalid++
		} else {
			for reader, expected := range opinions {
				verdict, err := client.CheckCompatibility(sr.WithParams(t.Context(), sr.Verbose), subject(1-reader), -1, sr.Schema{Schema: pair[reader]})
				verdicts[expected.ReadsOther]++
				agrees = assert.NoError(t, err) && agrees &&
					assert.Equal(t, expected.ReadsOther, verdict.Is, "reader %s\nwriter %s\n%s", pair[reader], pair[1-reader], verdict.Messages)
			}
		}
		if !agrees {
			differences++
			require.Less(t, differences, 10, "stopping at pair %d", number)
		}
	}
	t.Logf("%d pairs: %d verdicts of compatible, %d of incompatible, %d pairs with an invalid schema", len(pairs), verdicts[true], verdicts[false], invalid)
	assert.Greater(t, min(verdicts[true], verdicts[false]), len(pairs)/2, "each verdict should be common")
}

// storesAsJava registers a schema, which must be refused or stored as Java refuses or prints it.
func storesAsJava(t *testing.T, client *sr.Client, subject, text string, expected opinion) bool {
	id, err := client.RegisterSchema(t.Context(), subject, sr.Schema{Schema: text}, -1, -1)
	if expected.Error != "" {
		return assert.Equal(t, 42201, errorCode(err), "%s\n%s", text, expected.Error)
	}
	if !assert.NoError(t, err, text) {
		return false
	}
	stored, err := client.SchemaTextByID(t.Context(), id)
	return assert.NoError(t, err) && assert.Equal(t, expected.Text, stored, text)
}
