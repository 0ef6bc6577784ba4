package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/setting"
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
	var all []*setting.Row
	for _, section := range setting.Sections() {
		all = append(all, section.Rows...)
		if section.Title == "" {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n", section.Title)
		for _, row := range section.Rows {
			if k := (*key)(row); !k.is(setting.Inert | setting.Refused) {
				fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", k.Name, k.describeDefault(), k.describeValues(), k.describeMeaning())
			}
		}
	}

	page.WriteString("\n## Refused keys\n\nTo ignore one of these would be unsafe, or would change what clients get. So any value stops the start, or is answered\nwith an error, unless it is the default or names a class of Kafka's own whose work Klamm does.\n\n| Key | What it asks for |\n|---|---|\n")
	reasons := map[string][]string{}
	var order []string
	for _, row := range all {
		if k := (*key)(row); k.is(setting.Refused) {
			fmt.Fprintf(&page, "| `%s` | %s |\n", k.Name, k.Doc)
		} else if k.is(setting.Inert) {
			if reasons[k.Doc] == nil {
				order = append(order, k.Doc)
			}
			reasons[k.Doc] = append(reasons[k.Doc], "`"+k.Name+"`")
		}
	}
	page.WriteString("\n## Keys with no effect\n\nThese are checked and described as in Kafka, and change nothing.\n\n| Why | Keys |\n|---|---|\n")
	for _, reason := range order {
		fmt.Fprintf(&page, "| %s | %s |\n", reason, strings.Join(reasons[reason], ", "))
	}
	return page.String()
}

func (k *key) describeDefault() string {
	switch k.Default {
	case setting.MaxLong, setting.MaxInt, "1.7976931348623157E308":
		return "no limit"
	case "":
		return ""
	}
	return "`" + k.Default + "`"
}

func (k *key) describeValues() string {
	kind := strings.ToLower(k.Kind.String())
	switch low, high, isRange := strings.Cut(k.Valid, ".."); {
	case isRange && high == "":
		return kind + " from " + low
	case isRange:
		return low + " to " + high
	case k.Valid != "" && k.Kind == setting.List:
		return "any of " + strings.ReplaceAll(k.Valid, "|", ", ")
	case k.Valid != "":
		return strings.ReplaceAll(k.Valid, "|", ", ")
	}
	return kind
}

func (k *key) describeMeaning() string {
	meaning := strings.NewReplacer("_", `\_`, "*", `\*`).Replace(k.Doc)
	switch {
	case k.Inherits != "":
		return meaning + " Inherits `" + k.Inherits + "`."
	case k.is(setting.Dynamic) && k.checkDynamic(k.Name, false) == nil, k.is(setting.PerListener):
		return meaning + " *Live.*"
	}
	return meaning
}
