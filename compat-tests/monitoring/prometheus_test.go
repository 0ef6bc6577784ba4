package monitoring

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// job is the label under which the cluster is scraped.
const job = "klamm"

// program returns the command for prometheus or promtool.
func program(t *testing.T, name string, args ...string) *exec.Cmd {
	dir := rig.Cached(t, "prometheus", "debian", func(dir string) {
		unpack := exec.Command("sh", "-c", "apt-get download prometheus && dpkg-deb --extract prometheus_*.deb .")
		unpack.Dir = dir
		rig.Run(t, unpack)
	})
	return exec.Command(filepath.Join(dir, "usr", "bin", name), args...)
}

func inCheckout(t *testing.T, path string) string { return filepath.Join(rig.Checkout(t), path) }

func get(address string) (string, error) {
	response, err := (&http.Client{Timeout: rig.Patience}).Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

type prometheus struct {
	*rig.Process
	url string
}

func startPrometheus(t *testing.T, targets []string) prometheus {
	dir, address := t.TempDir(), rig.FreeAddress(t)
	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [%q]
scrape_configs: [{job_name: %s, static_configs: [{targets: [%s]}]}]
`, inCheckout(t, rulesFile), job, `"`+strings.Join(targets, `", "`)+`"`), 0o644))
	command := program(t, "prometheus", "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)
	p := prometheus{rig.Start(t, "prometheus", command), "http://" + address}
	p.Await("Prometheus to be ready", func() bool {
		_, err := get(p.url + "/-/ready")
		return err == nil
	})
	return p
}

// query returns the labels of each series in the result.
func (p prometheus) query(t *testing.T, query string) (series []map[string]string) {
	t.Helper()
	body, err := get(p.url + "/api/v1/query?query=" + url.QueryEscape(query))
	require.NoError(t, err, query)
	var answer struct {
		Warnings []string
		Data     struct {
			Result []struct{ Metric map[string]string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(body), &answer), query)
	require.Empty(t, answer.Warnings, query)
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series
}

// await waits until each query has a result.
func (p prometheus) await(t *testing.T, queries ...string) {
	t.Helper()
	for _, query := range queries {
		p.AwaitIn(t, query, func() bool { return len(p.query(t, query)) > 0 })
	}
}
