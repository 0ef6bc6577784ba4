package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestClientLogsInWithAJavaPropertiesFile(t *testing.T) {
	cluster := brokertest.Start(t,
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config",
			`org.apache.kafka.common.security.plain.PlainLoginModule required user_app="a \"b\" username=c";`))
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte("\ufeffsecurity.protocol=SASL_PLAINTEXT\r\nsasl.mechanism=PLAIN \r\n"+
		"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\r\n"+
		`  password="a \\"b\\" username=c" username='app';`), 0o600))

	dial := func(args ...string) error {
		var connection Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		connection.Register(flags)
		require.NoError(t, flags.Parse(append(args, "-b", "SASL_PLAINTEXT://"+cluster.Addrs()[0], "--command-config", path)))
		properties, err := connection.Properties(nil)
		require.NoError(t, err)
		client, err := properties.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	require.NoError(t, dial())
	require.ErrorContains(t, dial("--command-property", "sasl.password=wrong"), "SASL_AUTHENTICATION_FAILED")
	require.ErrorContains(t, dial("--command-property", "sasl.mechanism=GSSAPI"), "sasl.mechanism must be")
	require.ErrorContains(t, dial("--command-property", "security.protocol=TLS"), "security.protocol must be")
}

func TestLooseLinesOfASecretGoUnnamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte("acks=1\nlinger.ms=5\nssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEs3cret\nMIIE==\n"), 0o600))
	properties, err := ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, []string{"a line of the client settings that sets no key", "the client setting acks", "the client setting linger.ms"}, properties.Ignored())
}

func FuzzJAASPassword(f *testing.F) {
	f.Add(`a"b\c' username=d;`)
	f.Fuzz(func(t *testing.T, password string) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(password)
		p := Properties{"sasl.jaas.config": `Module required password="` + quoted + `" username='alice';`}
		user, read, err := p.credentials()
		if strings.ContainsRune(password, utf8.RuneError) {
			require.ErrorContains(t, err, "not valid UTF-8")
			return
		}
		require.NoError(t, err)
		require.Equal(t, []string{"alice", password}, []string{user, read})
	})
}
