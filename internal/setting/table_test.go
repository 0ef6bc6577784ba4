package setting

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// source returns the text of the product's Go files under some directories.
func source(t *testing.T, roots ...string) string {
	var text strings.Builder
	for _, root := range roots {
		require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			content, err := os.ReadFile(path)
			text.Write(content)
			return err
		}))
	}
	return text.String()
}

// The compiler finds a read of a key that has no name. This finds the opposite faults.
func TestNamedKeyHasAnEffectAndIsRead(t *testing.T) {
	read := map[string]bool{}
	for _, use := range regexp.MustCompile(`\bsetting\.(\w+)`).FindAllStringSubmatch(source(t, "../../broker", "../../coordinator", "../keystore"), -1) {
		read[use[1]] = true
	}
	kinds := map[string][]string{
		"boolean": {}, "integer": {"Short"}, "long": {}, "float": {}, "text": {"Class", "Password"}, "list": {"String"},
		"millis": {"Long"}, "seconds": {"Long"}, "minutes": {"Long"},
	}
	units := map[string]string{"millis": ".ms", "seconds": ".seconds", "minutes": ".minutes"}
	declarations := regexp.MustCompile(`(?m)^\t([A-Z]\w+) += \w+\.(\w+)\(Row\{Name: "([^"]+)"(?:, Kind: (\w+))?(.*), Doc: `).FindAllStringSubmatch(source(t, "."), -1)
	require.Greater(t, len(declarations), 100, "the search must find the declarations")
	for _, d := range declarations {
		goName, readAs, name, kind, rest := d[1], d[2], d[3], d[4], d[5]
		assert.True(t, read[goName], "nothing reads %s: act on it, or mark it as inert and take its name away", name)
		assert.NotContains(t, rest, "Inert", "%s is marked as having no effect, and can be read", name)
		assert.True(t, kind == "" || slices.Contains(kinds[readAs], kind), "%s is a %s, which does not read as %s", name, kind, readAs)
		assert.True(t, strings.HasSuffix(name, units[readAs]), "%s is not in %s", name, readAs)
	}
}

func TestNoNameIsDeclaredTwice(t *testing.T) {
	for _, rows := range [][]*Row{BrokerRows(), TopicRows(), GroupRows(), ClientMetricsRows()} {
		seen := map[string]bool{}
		for _, row := range rows {
			assert.False(t, seen[row.Name], row.Name)
			seen[row.Name] = true
		}
	}
}

// always gives one text for every key.
type always string

func (a always) Lookup(Ref[Broker]) (string, bool) { return string(a), a != "" }

func TestTimeIsReadInItsUnitAndSaturates(t *testing.T) {
	assert.Equal(t, 3*time.Millisecond, RequestTimeoutMs.Get(always("3")))
	assert.Equal(t, 3*time.Second, LeaderImbalanceCheckIntervalSeconds.Get(always("3")))
	assert.Equal(t, 3*time.Minute, OffsetsRetentionMinutes.Get(always("3")))
	assert.Equal(t, time.Duration(math.MaxInt64), ConnectionsMaxIdleMs.Get(always(MaxLong)))
	assert.Equal(t, time.Duration(math.MinInt64), ConnectionsMaxIdleMs.Get(always("-"+MaxLong)))
}

func TestKeyWithNoValueReadsAsZero(t *testing.T) {
	assert.Zero(t, RequestTimeoutMs.Get(always("")))
	assert.Empty(t, LogDirs.Get(always("")))
	assert.Equal(t, []string{"a", "b"}, LogDirs.Get(always("a,,b")))
}

// A key with no name takes effect through another, or package config acts on it as it loads.
func TestKeyWithNoNameIsInertOrRefusedOrUsed(t *testing.T) {
	declarations, loading := source(t, "."), source(t, "../../broker/internal/config")
	bound := regexp.MustCompile(`^(group\.\w+)\.(?:min|max)(\..+)$`)
	unnamed := regexp.MustCompile(`(?m)^\t_ += \w+\.add\(Row\{Name: "([^"]+)"(.*), Doc: `).FindAllStringSubmatch(declarations, -1)
	require.NotEmpty(t, unnamed)
	for _, d := range unnamed {
		if name, rest := d[1], d[2]; !strings.Contains(rest, "Inert") && !strings.Contains(rest, "Refused") {
			inherited := strings.Contains(declarations, `Inherits: "`+bound.ReplaceAllString(name, "$1$2")+`"`) ||
				strings.Contains(declarations, `Inherits: "`+bound.ReplaceAllString(name, "$1.num$2")+`"`)
			assert.True(t, inherited || strings.Contains(loading, `"`+name+`"`), "%s is accepted and then ignored", name)
		}
	}
}
