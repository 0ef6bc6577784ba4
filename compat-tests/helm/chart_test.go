package helm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// everyValue has texts that YAML would take for something else, were they not quoted.
const everyValue = `
image: {repository: "team/klamm", tag: "1.10", pullPolicy: Always, pullSecrets: ["123"]}
replicas: 7
controllers: 5
memory: 512Mi
cpu: 2
storage: {size: 1Ti, className: "true"}
sasl: {secretName: "1e3"}
tls: {secretName: "no"}
networkPolicy: {http: [{namespaceSelector: {matchLabels: {team: "007"}}}]}
settings: {num.partitions: 6}
extraSecrets: ["null"]
spread: preferred
nodeSelector: {disk: "yes"}
tolerations: [{key: kafka, operator: Exists}]
podAnnotations: {note: "a: b\n# {{ c }}"}
podLabels: {tier: "1"}
`

func TestRenderingsPassLintAndTheSchemasOfKubernetes(t *testing.T) {
	validator := filepath.Join(filepath.Dir(rig.Python(t, "testdata/requirements.txt")), "kubernetes-validate")
	var files []string
	for _, values := range []string{"", everyValue, "{replicas: 1, controllers: 1, sasl: {enabled: false}, settings: null, networkPolicy: {clients: []}}"} {
		rig.Run(t, helm(t, values, "lint", "--strict"))
		file := filepath.Join(t.TempDir(), "release.yaml")
		require.NoError(t, os.WriteFile(file, []byte(rig.Run(t, helm(t, values, "template", "--namespace", "2024", "klamm"))), 0o600))
		files = append(files, file)
	}
	for _, version := range []string{"1.27", "1.37"} {
		said := rig.Run(t, exec.Command(validator, append([]string{"--strict", "--kubernetes-version", version}, files...)...))
		assert.Contains(t, said, "statefulset/klamm")
		assert.NotContains(t, said, "WARN", "the validator only warns of a kind that it does not know")
	}
}

func TestNonsenseIsRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		"replica: 3":                          "replica",
		"replicas: 2":                         "fewer than controllers",
		"controllers: 2":                      "/controllers",
		"memory: 512m":                        "/memory",
		"memory: 64Mi":                        "/memory",
		"storage: {size: 20}":                 "/storage/size",
		"image: {tag: 1.10}":                  "/image/tag",
		"image: {repository: 'klamm:1'}":      "/image/repository",
		"sasl: {enabled: 'false'}":            "/sasl/enabled",
		"sasl: {password: x}":                 "password",
		"tls: {enabled: true}":                "enabled",
		"terminationGracePeriodSeconds: 10":   "/terminationGracePeriodSeconds",
		"networkPolicy: {http: [{}]}":         "/networkPolicy/http/0",
		"settings: {'a=b': c}":                "a=b",
		"settings: {num: {partitions: 3}}":    "/settings/num",
		"settings: {node.id: 3}":              "node.id is the chart's",
		"settings: {super.users: 'User:a'}":   "super.users is the chart's",
		"settings: {ssl.key.password: plain}": "ssl.key.password would put a secret",

		"sasl: {enabled: false, secretName: logins}":        "sasl.enabled is false",
		"settings: {log.retention.ms: 9223372036854775807}": "/settings/log.retention.ms",
	} {
		said, err := template(t, values).CombinedOutput()
		assert.Error(t, err, values)
		assert.Contains(t, string(said), want, values)
	}
	said, err := helm(t, "", "template", "a.b").CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(said), "have no dot")
}

func TestOnlyPeersReachTheNodesPortsAndNobodyHTTP(t *testing.T) {
	admitted := func(objects release) map[int][]map[string]any {
		peers := map[int][]map[string]any{}
		for _, rule := range objects["NetworkPolicy/"+name].Spec.Ingress {
			require.NotEmpty(t, rule.From, "the rule admits everyone")
			require.NotEmpty(t, rule.Ports, "the rule opens every port")
			for _, port := range rule.Ports {
				peers[port.Port] = append(peers[port.Port], rule.From...)
			}
		}
		return peers
	}
	objects := render(t, "")
	own := map[string]any{"podSelector": objects[statefulSet].Spec.Selector}
	namespace := map[string]any{"podSelector": map[string]any{}}
	assert.Equal(t, map[int][]map[string]any{9092: {own, namespace}, 8081: {namespace}, 9093: {own}, 9094: {own}}, admitted(objects))
	assert.Equal(t, map[int][]map[string]any{9092: {own}, 9093: {own}, 9094: {own}}, admitted(render(t, "networkPolicy: {clients: []}")))
}

func TestSettingsRollThePodsAndScalingDoesNot(t *testing.T) {
	before := render(t, "")[statefulSet].Spec.Template
	assert.Equal(t, before, render(t, "replicas: 5")[statefulSet].Spec.Template)
	assert.NotEqual(t, before, render(t, "settings: {num.partitions: 6}")[statefulSet].Spec.Template)
}

func TestUpgradeThatWouldSplitTheClusterIsRefused(t *testing.T) {
	installed := render(t, "")[configMap].Metadata.Annotations
	annotations, err := json.Marshal(installed)
	require.NoError(t, err)
	// The API server's stand-in knows the installed ConfigMap, and of other kinds only their names.
	resources := func(version, list string) string {
		return fmt.Sprintf(`{"kind": "APIResourceList", "groupVersion": %q, "resources": [%s]}`, version, list)
	}
	answers := map[string]string{
		"/version": `{"major": "1", "minor": "33", "gitVersion": "v1.33.0"}`,
		"/api":     `{"versions": ["v1"]}`,
		"/apis":    `{"groups": []}`,
		"/api/v1":  resources("v1", `{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}`),

		"/api/v1/namespaces/shop/configmaps/" + name: fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"annotations": %s}}`, annotations),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, answer)
	}))
	defer server.Close()
	upgrade := func(values string) string {
		said, _ := helm(t, values, "template", "--dry-run=server", "--kube-apiserver", server.URL, "--namespace", "shop", "events").CombinedOutput()
		return string(said)
	}
	for _, values := range []string{"controllers: 1", "sasl: {enabled: false}", "tls: {secretName: tls}"} {
		assert.Contains(t, upgrade(values), "was installed with controllers=3, protocol=SASL_PLAINTEXT", values)
	}
	assert.NotContains(t, upgrade("replicas: 4"), "was installed with")
}
