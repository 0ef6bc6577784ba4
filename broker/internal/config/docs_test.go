package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	docsPath   = "../../../docs/configuration.md"
	docsMarker = "<!-- What follows is generated: go test ./broker/internal/config -update -->\n"
)

func TestConfigurationPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	require.NoError(t, err)
	prose, tables, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), docsMarker)
	require.True(t, found)
	if *update {
		require.NoError(t, os.WriteFile(docsPath, []byte(prose+docsMarker+keyTables()), 0o644))
		return
	}
	require.Equal(t, keyTables(), tables, "run go test ./broker/internal/config -update")
}

func keyTables() string {
	var page strings.Builder
	var all []key
	for _, section := range []struct {
		title string
		keys  []key
	}{
		{"Cluster and replication", clusterKeys}, {"Network", networkKeys}, {"Security", securityKeys}, {"Logs", logKeys},
		{"Groups and transactions", coordinatorKeys}, {"Other broker keys", extraKeys},
		{"Topic keys", topicKeys}, {"Group keys", groupKeys},
	} {
		all = append(all, section.keys...)
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n", section.title)
		for _, k := range section.keys {
			if !k.is(inert | refused) {
				fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", k.name, k.describeDefault(), k.describeValues(), k.describeMeaning())
			}
		}
	}

	page.WriteString("\n## Refused keys\n\nTo ignore one of these would be unsafe, or would change what clients get. So any value stops the start, or is answered\nwith an error, unless it is the default or names a class of Kafka's own whose work Klamm does.\n\n| Key | What it asks for |\n|---|---|\n")
	reasons := map[string][]string{}
	var order []string
	for _, k := range slices.Concat(all, inertKeys) {
		if k.is(refused) {
			fmt.Fprintf(&page, "| `%s` | %s |\n", k.name, k.doc)
		} else if k.is(inert) {
			if reasons[k.doc] == nil {
				order = append(order, k.doc)
			}
			reasons[k.doc] = append(reasons[k.doc], "`"+k.name+"`")
		}
	}
	page.WriteString("\n## Keys with no effect\n\nThese are checked and described as in Kafka, and change nothing.\n\n| Why | Keys |\n|---|---|\n")
	for _, reason := range order {
		fmt.Fprintf(&page, "| %s | %s |\n", reason, strings.Join(reasons[reason], ", "))
	}
	return page.String()
}

func (k *key) describeDefault() string {
	switch k.standard {
	case maxLong, maxInt, "1.7976931348623157E308":
		return "no limit"
	case "":
		return ""
	}
	return "`" + k.standard + "`"
}

func (k *key) describeValues() string {
	kind := strings.ToLower(k.kind.String())
	switch low, high, isRange := strings.Cut(k.valid, ".."); {
	case isRange && high == "":
		return kind + " from " + low
	case isRange:
		return low + " to " + high
	case k.valid != "" && k.kind == listKind:
		return "any of " + strings.ReplaceAll(k.valid, "|", ", ")
	case k.valid != "":
		return strings.ReplaceAll(k.valid, "|", ", ")
	}
	return kind
}

func (k *key) describeMeaning() string {
	meaning := strings.NewReplacer("_", `\_`, "*", `\*`).Replace(k.doc)
	switch {
	case k.inherits != "":
		return meaning + " Inherits `" + k.inherits + "`."
	case k.is(dynamic) && k.checkDynamic(k.name, false) == nil, k.is(perListener):
		return meaning + " *Live.*"
	}
	return meaning
}
