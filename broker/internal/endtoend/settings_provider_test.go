package endtoend

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestProvidedPasswordsLogInAndStayHidden(t *testing.T) {
	t.Parallel()
	allowed, outside := t.TempDir(), t.TempDir()
	for _, dir := range []string{allowed, outside} {
		for name, text := range map[string]string{"old": "wonder\n", "new": "s3cret\n"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	const class, jaas = "org.apache.kafka.common.config.provider.DirectoryConfigProvider", onListener + "plain.sasl.jaas.config"
	alice := func(dir, name string) string { return plainModule + `user_alice="${dir:` + dir + ":" + name + `}";` }
	config := broker.Config{Ephemeral: true, Log: new(logBook), Settings: saslSettings(settings{
		"config.providers": "dir", "config.providers.dir.class": class, "config.providers.dir.param.allowed.paths": allowed, jaas: alice(allowed, "old"),
	})}
	running, err := broker.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	address := running.Addrs()[0]
	conn := requireAdmitted(t, address, plainAs("alice", "wonder"))
	alter := func(values settings) (refusal string) {
		resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}
		for name, value := range values {
			resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: &value})
		}
		request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
		if result := wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, request).Resources[0]; result.ErrorCode != 0 {
			return *result.ErrorMessage
		}
		return ""
	}

	require.Contains(t, alter(settings{jaas: alice(outside, "new")}), "allow-list")
	require.Contains(t, alter(settings{jaas: alice(outside, "new"), "config.providers": "dir", "config.providers.dir.class": class}), "static settings")
	require.Contains(t, alter(settings{jaas: "${dir:" + allowed + ":new}"}), "only in the broker's log")
	require.Empty(t, alter(settings{jaas: alice(allowed, "new")}))
	requireAdmitted(t, address, plainAs("alice", "s3cret"))
	requireRefused(t, address, plainAs("alice", "wonder"))

	// A client's own words reach the log when its login fails.
	require.Error(t, handshake(t, wiretest.Dial(t, address), 1, "s3cret"))
	require.NoError(t, running.Close())
	require.Contains(t, config.Log.(*logBook).String(), "[hidden]")
	require.NotContains(t, config.Log.(*logBook).String(), "s3cret")

	config.Settings["java.security.auth.login.config"] = "${dir:" + allowed + ":new}"
	_, err = broker.Start(t.Context(), config)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NotContains(t, err.Error(), "s3cret")
}

// supplying returns settings in which a provider gives one key its value.
func supplying(t *testing.T, values settings, key, value string) settings {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "value"), []byte(value), 0o600))
	values["config.providers"], values["config.providers.dir.class"] = "dir", "org.apache.kafka.common.config.provider.DirectoryConfigProvider"
	values[key] = "${dir:" + dir + ":value}"
	return values
}

func TestErrorsAfterTheStartHideWhatAProviderSupplied(t *testing.T) {
	t.Parallel()
	parent := filepath.Join(t.TempDir(), "parent")
	config := broker.Config{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Faults: true}
	config.Settings = supplying(t, settings{"cluster.id": clusterID}, "log.dirs", filepath.Join(parent, "s3cret"))
	requireHidden := func(message string) {
		t.Helper()
		require.Contains(t, message, "[hidden]")
		require.NotContains(t, message, "s3cret")
	}
	startAndLoseTheDirectory := func() *broker.Broker {
		require.NoError(t, os.RemoveAll(parent))
		running, err := broker.Start(bounded(t), config)
		require.NoError(t, err)
		t.Cleanup(func() { _ = running.Close() })
		require.NoError(t, os.Rename(parent, filepath.Join(t.TempDir(), "moved")))
		require.NoError(t, os.WriteFile(parent, nil, 0o600))
		return running
	}
	requireHidden(fmt.Sprint(startAndLoseTheDirectory().Close()))

	running := startAndLoseTheDirectory()
	web := siteAt(t, nil, running.HTTPAddr()).with(map[string]string{"Content-Type": "application/json"})
	web.expect(http.StatusOK, `POST faults/kill {"broker":1}`)
	requireHidden(fmt.Sprint(running.Faults().Restart(bounded(t), 1)))
	body, err := io.ReadAll(web.open(`POST faults/restart {"brokers":[1]}`).Body)
	require.NoError(t, err)
	requireHidden(string(body))

	_, err = broker.Format(config)
	requireHidden(fmt.Sprint(err))
}
