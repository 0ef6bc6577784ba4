package reference_test

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/parallel"
	"github.com/klamm/klamm/internal/testkit/reference"
)

var patience = flag.Duration("patience", time.Minute, "how long a script waits for a condition")

func TestMain(m *testing.M) {
	parallel.MostlyWaiting()
	m.Run()
}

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
	options := []brokertest.Option{brokertest.Brokers(setup.Brokers), brokertest.Setting("node.id", "1")}
	if setup.SASL {
		options = append(options, brokertest.Setting("listeners", "SASL_PLAINTEXT://127.0.0.1:0,PLAINTEXT://127.0.0.1:0"))
	}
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
	t.Parallel()
	for _, setup := range reference.Setups {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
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
	t.Parallel()
	assert.Empty(t, start(t, reference.Single).Unplayed(load(t, reference.Setups...)))
}

// Clients read a raised minimum as the loss of a feature, and some send a version
// without asking.
func TestEveryRangeCoversKafkas(t *testing.T) {
	t.Parallel()
	advertised := start(t, reference.Single).Advertised
	for api, ours := range advertised {
		theirs := reference.KafkaVersions(api)
		assert.True(t, ours.Min <= theirs.Min && ours.Max == theirs.Max, "%s: Klamm has %s and Kafka %s", api.Name(), ours, theirs)
	}
	assert.Zero(t, advertised[kmsg.Produce].Min, "without Produce v0, older librdkafka does not compress")
}

func TestVersionsThatKafkaDroppedAnswerLikeItsOldest(t *testing.T) {
	t.Parallel()
	covered := map[string]bool{}
	var advertised map[kmsg.Key]reference.Range
	for _, setup := range []*reference.Setup{reference.Single, reference.Secure} {
		klamm := start(t, setup)
		advertised = klamm.Advertised
		for _, script := range load(t, setup) {
			for api, version := range dropped(advertised) {
				if !klamm.CanPlay(script) {
					continue
				}
				played, err := klamm.CheckDropped(script, api, version)
				assert.NoError(t, err, "%s v%d", api.Name(), version)
				if played {
					covered[fmt.Sprintf("%s v%d", api.Name(), version)] = true
				}
			}
		}
	}
	for api, version := range dropped(advertised) {
		name := fmt.Sprintf("%s v%d", api.Name(), version)
		assert.True(t, covered[name], "%s has no script", name)
	}
}

// dropped yields the versions that Klamm serves and Kafka 4 does not.
func dropped(advertised map[kmsg.Key]reference.Range) iter.Seq2[kmsg.Key, int16] {
	return func(yield func(kmsg.Key, int16) bool) {
		for api, versions := range advertised {
			// Both advertise Produce from v0 and serve it from v3. ListOffsets v0 asks
			// another question than v1, and has a test of its own in package replica.
			if api == kmsg.Produce || api == kmsg.ListOffsets {
				continue
			}
			for version := versions.Min; version < reference.KafkaVersions(api).Min; version++ {
				if !yield(api, version) {
					return
				}
			}
		}
	}
}
