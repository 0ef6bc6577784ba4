package monitoring

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	rulesFile     = "deploy/prometheus/alerts.yml"
	ruleTestsFile = "deploy/prometheus/alerts_test.yml"
	dashboardFile = "deploy/grafana/klamm.json"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(inCheckout(t, path))
	require.NoError(t, err)
	return string(content)
}

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

func rules(t *testing.T) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, rulesFile)), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	require.NotEmpty(t, all)
	return all
}

// query is an expression, and the template that names labels of its result.
type query struct{ Expr, LegendFormat string }

// queries returns those of the dashboard, with Grafana's variables filled in, and those of the rules.
func queries(t *testing.T) (all []query) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []query }
	}
	text := strings.NewReplacer("$job", job, "$__rate_interval", "1m").Replace(read(t, dashboardFile))
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
	}
	require.NotEmpty(t, all)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			metric, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ")"), ", ")
			all = append(all, query{metric, "{{" + label + "}}"})
		}
	}
	for _, r := range rules(t) {
		all = append(all, query{r.Expr, strings.ReplaceAll(r.Annotations["summary"], "$labels.", "")})
	}
	return all
}

func TestRulesPassTheirUnitTests(t *testing.T) {
	rig.Run(t, program(t, "promtool", "check", "rules", "--lint-fatal", inCheckout(t, rulesFile)))
	rig.Run(t, program(t, "promtool", "test", "rules", inCheckout(t, ruleTestsFile)))
}

func TestEachAlertHasAUnitTestAndASectionInTheDocs(t *testing.T) {
	tests, page, all := read(t, ruleTestsFile), read(t, "docs/production.md"), rules(t)
	for _, r := range all {
		assert.True(t, strings.Contains(tests, "alertname: "+r.Alert+"\n"), "%s has no unit test", r.Alert)
		assert.True(t, strings.Contains(page, "\n### "+r.Alert+"\n"), "%s has no section", r.Alert)
		assert.Regexp(t, `/docs/production\.md#`+strings.ToLower(r.Alert)+`$`, r.Annotations["runbook_url"])
	}
	assert.Equal(t, len(all), strings.Count(page, "\n### Klamm"), "sections of alerts")
}
