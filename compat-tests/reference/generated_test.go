package reference

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/internal/testkit/reference"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the generated scripts")
	seeds     = flag.Uint64("seeds", 0, "how many scripts to generate (default 200, or 15 with -short)")
)

const (
	generatedSteps = 250
	// sideBySide is how many scripts play at once. They mostly wait, and share their waits for Kafka's metadata.
	sideBySide = 16
)

func TestGeneratedScriptsGetTheSameReplies(t *testing.T) {
	count := *seeds
	if count == 0 {
		count = map[bool]uint64{false: 200, true: 15}[testing.Short()]
	}
	kafka, klamm := startKafka(t, reference.Random), startKlamm(t, reference.Random)
	var plays errgroup.Group
	plays.SetLimit(sideBySide)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		plays.Go(func() error {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { compareSeed(t, kafka, klamm, seed) })
			return nil
		})
	}
	require.NoError(t, plays.Wait())
}

func compareSeed(t *testing.T, kafka, klamm *reference.Cluster, seed uint64) {
	file, err := reference.Parse(fmt.Sprint("seed ", seed), reference.Generate(seed, generatedSteps))
	require.NoError(t, err)
	if err := reference.Compare(kafka, klamm, file.Scripts[0]); err != nil {
		kept := filepath.Join(os.TempDir(), fmt.Sprintf("klamm-reference-seed-%d.txt", seed))
		require.NoError(t, os.WriteFile(kept, []byte(file.String()), 0o644))
		t.Errorf("\n%v\nThe script and Kafka's replies are in %s; -run Generated -seed %d -seeds 1 plays it again.", err, kept, seed)
	}
}
