package bench

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	// linear is how many times the cost may grow with ten times the size.
	linear = 15
	// flat is the same for one operation beside ten times as much. It allows for a logarithm, and for noise.
	flat = 2
)

// growthFigure is one cost of a case.
type growthFigure struct {
	unit string
	// maxGrowth bounds the cost at the larger size over that at the smaller, and ceiling, unless it is 0, the cost itself.
	maxGrowth, ceiling float64
}

// growthCases are measured at a size and at ten times that size, on two brokers that take turns.
var growthCases = []struct {
	name, label string
	size, turns int
	figures     []growthFigure
	// prepare starts a broker with a load of some size, and returns a turn that measures each figure once.
	prepare func(t *testing.T, size int) func() []float64
}{
	{"assignor", "A second member joins a topic of N partitions, beside N/25 members of another", 1000, 9, []growthFigure{{"CPU ms", linear, 0}}, joinUnevenGroup},
	{"acl", "One ACL is created and deleted, beside N", 1000, 9, []growthFigure{{"CPU ms", flat, 0}}, changeACL},
	{"quota", "One quota is set and removed, beside N", 1000, 9, []growthFigure{{"CPU ms", flat, 0}}, changeQuota},
	{"config", "One group's setting is changed, beside those of N groups", 1000, 9, []growthFigure{{"CPU ms", flat, 0}}, changeGroupConfig},
	{"compaction", "N keys are compacted, with room in memory for 4,096", 40_000, 3, []growthFigure{{"MB written", linear, 0}, {"CPU ms", linear, 0}}, compactManyKeys},
	{"stop", "A stop, with N partitions just written", 1000, 1, []growthFigure{{"ms", linear, 2000}}, stopWritten},
	{"topic", "A topic is created and deleted, beside N groups", 1000, 9, []growthFigure{{"CPU ms", flat, 0}}, changeTopicBesideGroups},
	{"session", "A topic is created and deleted, and a fetch follows each in a session of N idle partitions", 1000, 9, []growthFigure{{"CPU ms", flat, 0}}, changeTopicBesideSession},
}

func TestGrowth(t *testing.T) {
	text := "\n| Work | N | Unit | At N | At 10 N | Growth | Allowed |\n|---|--:|---|--:|--:|--:|--:|\n"
	for _, c := range growthCases {
		t.Run(c.name, func(t *testing.T) {
			atSmall, atLarge := c.prepare(t, c.size), c.prepare(t, 10*c.size)
			small, large := make([][]float64, len(c.figures)), make([][]float64, len(c.figures))
			for range c.turns {
				smallCosts, largeCosts := atSmall(), atLarge()
				for i := range c.figures {
					small[i], large[i] = append(small[i], smallCosts[i]), append(large[i], largeCosts[i])
				}
			}
			for i, f := range c.figures {
				from, to := median(small[i]), median(large[i])
				text += fmt.Sprintf("| %s | %d | %s | %s | %s | %.1fx | %gx |\n", c.label, c.size, f.unit, threeDigits(from), threeDigits(to), to/from, f.maxGrowth)
				assert.LessOrEqual(t, to/from, f.maxGrowth, "growth of %s", f.unit)
				if f.ceiling > 0 {
					assert.LessOrEqual(t, to, f.ceiling, f.unit)
				}
			}
		})
	}
	fmt.Println(text)
}

// startGrowing starts a broker with default durability.
func startGrowing(t *testing.T, settings map[string]string) (*server, *rig.Node) {
	options := brokerOptions(1)
	maps.Copy(options.Settings, settings)
	cluster := rig.StartKlamm(t, options)
	return fromCluster(klamm, cluster), cluster.Nodes[0]
}

func milliseconds(duration time.Duration) float64 { return microseconds(duration) / 1000 }

// repeating returns a turn that gives the CPU of one operation, with the work that it leaves to the background.
func repeating(t *testing.T, s *server, operation func()) func() []float64 {
	const count = 40
	return func() []float64 {
		s.settle(t)
		_, cpu := s.measure(t, func() {
			for range count {
				operation()
			}
			s.settle(t)
		})
		return []float64{milliseconds(cpu) / count}
	}
}

// inThousands passes on count new names, a thousand at a time.
func inThousands(count int, use func(names []string)) {
	names := make([]string, count)
	for i := range names {
		names[i] = newName()
	}
	for some := range slices.Chunk(names, 1000) {
		use(some)
	}
}
