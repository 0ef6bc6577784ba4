package connect

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProvidersFillInClientSettingsAndErrorsDoNotShowThem(t *testing.T) {
	t.Setenv("APP_SECRET", "from-the-environment")
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte("config.providers=env\nsasl.password=${env:APP_SECRET}\n"+
		"config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider\n"), 0o600))
	read, err := ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "from-the-environment", read["sasl.password"])
	require.Empty(t, read.Ignored())

	read, err = (&Flags{servers: "localhost:1", file: path, pairs: []string{"security.protocol=${env:APP_SECRET}"}}).Properties(nil)
	require.NoError(t, err)
	_, err = read.Options()
	require.ErrorContains(t, Redact(err), `not "[hidden]"`)

	_, err = (&Flags{file: path, pairs: []string{"sasl.username=${env:APP_MISSING}"}}).Properties(nil)
	require.ErrorContains(t, err, `"APP_MISSING" is not set`)
}
