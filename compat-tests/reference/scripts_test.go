package reference

import (
	"flag"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/reference"
)

var record = flag.Bool("record", false, "rewrite the recordings of the scripts that -run selects")

const scriptsDir = "../../internal/testkit/reference/scripts"

// The two brokers are each held against the recordings, and so against each other.

func TestKafkaGivesTheRecordedReplies(t *testing.T) {
	for _, setup := range reference.Setups {
		t.Run(setup.Name, func(t *testing.T) {
			kafka := startKafka(t, setup)
			if *record {
				eachScript(t, setup, kafka.Record, save)
			} else {
				eachScript(t, setup, kafka.Check, nil)
			}
		})
	}
}

func TestKlammGivesTheRecordedReplies(t *testing.T) {
	for _, setup := range reference.Setups {
		t.Run(setup.Name, func(t *testing.T) { eachScript(t, setup, startKlamm(t, setup).Check, nil) })
	}
}

// eachScript runs play as a subtest for each script of a setup, and then done, if
// there is one, for each file.
func eachScript(t *testing.T, setup *reference.Setup, play func(*reference.Script) error, done func(*testing.T, *reference.File)) {
	files, err := reference.Load(os.DirFS(scriptsDir), setup)
	require.NoError(t, err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(path.Base(file.Path), ".txt"), func(t *testing.T) {
			if done != nil {
				t.Cleanup(func() { done(t, file) })
			}
			for _, script := range file.Scripts {
				t.Run(script.Title, func(t *testing.T) {
					t.Parallel()
					if err := play(script); err != nil {
						t.Errorf("\n%v", err)
					}
				})
			}
		})
	}
}

func save(t *testing.T, file *reference.File) {
	assert.NoError(t, os.WriteFile(filepath.Join(scriptsDir, file.Path), []byte(file.String()), 0o644))
}
