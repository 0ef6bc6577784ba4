package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// containerFiles is a file system for the loader to look at.
type containerFiles struct {
	// mounts are each "SOURCE TARGET OPTIONS", over the image's own nameless volume.
	mounts []string
	files  map[string]string
	// denied is a directory that may not be written to.
	denied string
}

func (c containerFiles) load(t *testing.T, environ ...string) (*Settings, string, error) {
	l, root := newLoader(map[string]value{}), t.TempDir()
	l.container.Root = root
	l.container.Writable = func(dir string) bool { return dir != root+c.denied }
	write := func(path, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+path), 0o755))
		require.NoError(t, os.WriteFile(root+path, []byte(content), 0o600))
	}
	var table string
	for _, mount := range append([]string{"/docker/volumes/" + strings.Repeat("5e", 32) + "/_data /var/lib/kafka/data rw"}, c.mounts...) {
		table += "71 60 8:1 " + mount + ",relatime - ext4 /dev/sda1 rw\n"
	}
	write("/proc/self/mountinfo", table)
	for path, content := range c.files {
		write(path, content)
	}
	settings, err := l.complete(newEnvironment(append(environ, "KLAMM_IMAGE=true")), nil)
	return settings, strings.Join(l.warnings, "\n"), err
}

func TestDataGoesWhereItIsOrElseOnTheMountedVolume(t *testing.T) {
	const declared = "/var/lib/kafka/data"
	for name, test := range map[string]struct {
		mounts, files, environ []string
		denied, want, warning  string
	}{
		"no volume":           {want: declared},
		"stray variables":     {environ: []string{"ALLOW_PLAINTEXT_LISTENER=yes", "KAFKA_CFG_NODE_ID=0"}, want: declared},
		"wurstmeister":        {mounts: []string{"/v /kafka rw"}, environ: []string{"HOSTNAME=3f2a"}, want: "/kafka/kafka-logs"},
		"wurstmeister, fixed": {mounts: []string{"/v /kafka/kafka-logs-one rw"}, want: "/kafka/kafka-logs-one"},
		"apache":              {mounts: []string{"/v /tmp/kafka-logs rw"}, want: "/tmp/kafka-logs"},
		"apache's default":    {mounts: []string{"/v /tmp/kraft-combined-logs rw"}, want: "/tmp/kraft-combined-logs"},
		"bitnami":             {mounts: []string{"/v /bitnami rw"}, want: "/bitnami/kafka/data"},
		"all of /tmp":         {mounts: []string{"/ /tmp rw"}, want: declared},
		"read-only":           {mounts: []string{"/v /bitnami rw", "/c /bitnami/kafka ro"}, want: declared},
		"scripts in /kafka":   {mounts: []string{"/scripts /kafka rw", "/docker/volumes/data/_data " + declared + " rw"}, want: declared},
		"a setting":           {mounts: []string{"/v /kafka rw"}, files: []string{declared + "/klamm.json"}, environ: []string{"KAFKA_LOG_DIR=/mine"}, want: "/mine"},
		"a later volume":      {mounts: []string{"/v /kafka rw"}, files: []string{declared + "/klamm.json"}, want: declared, warning: "/kafka/kafka-logs is unused"},
		"several brokers":     {files: []string{"/tmp/kafka-logs/broker-2/klamm.json"}, want: "/tmp/kafka-logs"},
		"under a host's name": {files: []string{"/kafka/kafka-logs-3f2a/klamm.json", "/kafka/kafka-logs-old.tar"}, want: "/kafka/kafka-logs-3f2a"},
		"kafka's data":        {mounts: []string{"/v /kafka rw"}, files: []string{"/kafka/kafka-logs-3f2a/meta.properties"}, want: "/kafka/kafka-logs-3f2a"},
		"after an import":     {files: []string{declared + "/meta.properties", "/tmp/kafka-logs/klamm.json"}, want: "/tmp/kafka-logs", warning: declared + " holds other data"},
		"metadata apart": {files: []string{declared + "/klamm.json", "/tmp/kafka-logs/klamm.json"},
			environ: []string{"KAFKA_METADATA_LOG_DIR=/tmp/kafka-logs/"}, want: declared},
		"metadata beside partitions": {mounts: []string{"/v /tmp/kafka-logs rw"}, files: []string{declared + "/klamm.json", declared + "/t-0/partition.metadata"},
			environ: []string{"KAFKA_METADATA_LOG_DIR=" + declared}, want: declared, warning: "/tmp/kafka-logs is unused"},
		"hidden volume": {mounts: []string{"/v /var/lib/kafka rw"}, want: declared, warning: "/var/lib/kafka gets no data"},
		"hidden volume, by a setting": {mounts: []string{"/v /var/lib/kafka rw"}, environ: []string{"KAFKA_LOG_DIRS=" + declared},
			want: declared, warning: "/var/lib/kafka gets no data"},
		"beside the nameless volume":   {mounts: []string{"/v /var/lib/kafka rw"}, environ: []string{"KAFKA_LOG_DIRS=/var/lib/kafka/logs"}, want: "/var/lib/kafka/logs"},
		"root's scripts":               {mounts: []string{"/scripts /kafka rw"}, denied: "/kafka/kafka-logs", want: declared, warning: "cannot write to /kafka/kafka-logs"},
		"root's scripts, and a volume": {mounts: []string{"/scripts /bitnami rw", "/v /kafka rw"}, denied: "/bitnami/kafka/data", want: "/kafka/kafka-logs"},
	} {
		t.Run(name, func(t *testing.T) {
			c := containerFiles{test.mounts, map[string]string{}, test.denied}
			for _, path := range test.files {
				c.files[path] = ""
			}
			settings, warnings, err := c.load(t, test.environ...)
			require.NoError(t, err)
			require.Equal(t, []string{test.want}, settings.Node().LogDirs)
			require.Contains(t, warnings, test.warning)
			require.Equal(t, test.warning == "", warnings == "", warnings)
		})
	}
}

func TestDataInTwoPlacesMustBeChosenBetween(t *testing.T) {
	_, _, err := containerFiles{files: map[string]string{"/tmp/kafka-logs/klamm.json": "", "/bitnami/kafka/data/klamm.json": ""}}.load(t)
	require.ErrorContains(t, err, "/bitnami/kafka/data and /tmp/kafka-logs each hold a broker's data")
}
