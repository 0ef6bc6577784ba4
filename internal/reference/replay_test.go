package reference_test

import (
	"flag"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/reference"
)

var patience = flag.Duration("patience", time.Minute, "how long a script waits for a condition")

func load(t *testing.T, setups ...*reference.Setup) (scripts []*reference.Script) {
	for _, setup := range setups {
		files, err := reference.Load(os.DirFS("scripts"), setup)
		require.NoError(t, err)
		for _, file := range files {
			scripts = append(scripts, file.Scripts...)
		}
	}
	return scripts
}

func start(t *testing.T, setup *reference.Setup) *reference.Cluster {
	options := []brokertest.Option{brokertest.Brokers(setup.Brokers)}
	for key, value := range setup.Settings() {
		options = append(options, brokertest.Setting(key, value))
	}
	klamm, err := reference.Klamm(setup, brokertest.Start(t, options...).Addrs()[0])
	require.NoError(t, err)
	klamm.Patience = *patience
	return klamm
}

func nameOf(script *reference.Script) string {
	return strings.TrimSuffix(path.Base(script.Path), ".txt") + "/" + script.Title
}

func TestKlammGivesKafkasReplies(t *testing.T) {
	for _, setup := range []*reference.Setup{reference.Single} {
		t.Run(setup.Name, func(t *testing.T) {
			klamm := start(t, setup)
			for _, script := range load(t, setup) {
				if !klamm.CanPlay(script) {
					continue
				}
				t.Run(nameOf(script), func(t *testing.T) {
					t.Parallel()
					if err := klamm.Check(script); err != nil {
						t.Errorf("\n%v", err)
					}
				})
			}
		})
	}
}

func TestEveryAdvertisedVersionHasAScript(t *testing.T) {
	assert.Empty(t, start(t, reference.Single).Unplayed(load(t, reference.Setups...)))
}
