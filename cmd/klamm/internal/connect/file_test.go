package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFileAsWindowsSavesItGivesTheSameProperties(t *testing.T) {
	const clean = "security.protocol=SASL_SSL\nsasl.password=Grüße \\\n  dir\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for _, content := range []string{clean, wide, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r"), "# Gr\xfc\xdfe\n" + clean} {
		read, err := ReadFile(writeFile(t, "client.properties", content))
		require.NoError(t, err)
		require.Equal(t, Properties{"security.protocol": "SASL_SSL", "sasl.password": "Grüße dir"}, read)
	}
}

func TestSlipInAFileIsNamedWithItsLine(t *testing.T) {
	for line, cause := range map[string]string{
		`security.protocol="SSL"`:                   "security.protocol is in quotes",
		`ssl.truststore.location=C:\certs\ca.jks`:   "ssl.truststore.location has a backslash",
		"group.id=billing # ours":                   `group.id is "billing # ours"`,
		"sasl.password=s3cret\xfc":                  "sasl.password is not valid UTF-8",
		"sasl.password=s3cret\\\nsasl.username=ann": "sasl.password ends in a backslash",
		`s3cret\user`:                               "this line cannot be read",
	} {
		_, err := ReadFile(writeFile(t, "client.properties", "\n"+line))
		require.ErrorContains(t, err, "client.properties:2: "+cause)
		require.NotContains(t, err.Error(), "s3cret")
	}

	var warnings strings.Builder
	read, err := readFile(writeFile(t, "client.properties", "security.protocol=SSL # or not\nsasl.password=s3cret #1"), &warnings)
	require.NoError(t, err)
	require.Equal(t, Properties{"security.protocol": "SSL", "sasl.password": "s3cret #1"}, read)
	require.Regexp(t, `^warning: .*:1: security.protocol has a comment.*\nwarning: .*:2: sasl.password has a # .*\n$`, warnings.String())
	require.NotContains(t, warnings.String(), "s3cret")
}

func TestEmptyFileEarnsAWarning(t *testing.T) {
	var warnings strings.Builder
	_, err := readFile(writeFile(t, "client.properties", "\r\n"), &warnings)
	require.NoError(t, err)
	require.Contains(t, warnings.String(), "client.properties is empty")
}
