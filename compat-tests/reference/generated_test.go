package reference

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/reference"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the generated scripts")
	seeds     = flag.Uint64("seeds", 0, "how many scripts to generate (default 100, or 15 with -short)")
)

const generatedSteps = 200

func TestGeneratedScriptsGetTheSameReplies(t *testing.T) {
	count := *seeds
	if count == 0 {
		count = map[bool]uint64{false: 100, true: 15}[testing.Short()]
	}
	kafka, klamm := startKafka(t, reference.Single), startKlamm(t, reference.Single)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			file, err := reference.Parse(fmt.Sprint("seed ", seed), reference.Generate(seed, generatedSteps))
			require.NoError(t, err)
			if err = kafka.Record(file.Scripts[0]); err == nil {
				err = klamm.Check(file.Scripts[0])
			}
			if err != nil {
				kept := filepath.Join(os.TempDir(), fmt.Sprintf("klamm-reference-seed-%d.txt", seed))
				require.NoError(t, os.WriteFile(kept, []byte(file.String()), 0o644))
				t.Errorf("\n%v\nThe script and Kafka's replies are in %s; -run Generated -seed %d -seeds 1 plays it again.", err, kept, seed)
			}
		})
	}
}
