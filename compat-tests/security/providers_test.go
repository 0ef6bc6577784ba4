package security

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestConfigProvidersFillInStaticAlteredAndClientSettings(t *testing.T) {
	const (
		classes = "org.apache.kafka.common.config.provider."
		jaas    = "listener.name.app.plain.sasl.jaas.config"
		module  = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	)
	dir := t.TempDir()
	file := write(t, filepath.Join(dir, "secrets.properties"), []byte("ann = from a file\npartitions=5\n"))
	write(t, filepath.Join(dir, "bob"), []byte("from a directory"))
	t.Setenv("APP_PASSWORD", "from a variable")

	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		cluster := start(t, rig.Options{Listeners: map[string]string{"APP": "SASL_PLAINTEXT"}, Settings: map[string]string{
			"config.providers":                             "file,dir,env",
			"config.providers.file.class":                  classes + "FileConfigProvider",
			"config.providers.file.param.allowed.paths":    dir,
			"config.providers.dir.class":                   classes + "DirectoryConfigProvider",
			"config.providers.env.class":                   classes + "EnvVarConfigProvider",
			"config.providers.env.param.allowlist.pattern": "APP_.*",
			"num.partitions":                               "${file:" + file + ":partitions}",
			"sasl.enabled.mechanisms":                      "PLAIN",

			jaas: module + `user_ann="${file:` + file + `:ann}" user_bob="${dir:` + dir + `:bob}" user_cy="${env:APP_PASSWORD}";`,
		}})
		addrs := cluster.ListenerAddrs("APP")
		logIn := func(user, password string) error {
			return rig.Client(t, addrs, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism())).Ping(t.Context())
		}
		require.NoError(t, logIn("ann", "from a file"))
		require.NoError(t, logIn("bob", "from a directory"))
		require.NoError(t, logIn("cy", "from a variable"))

		client := newFile(t, []byte("config.providers=env\nconfig.providers.env.class="+classes+"EnvVarConfigProvider\n"+
			"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config="+module+`username="cy" password="${env:APP_PASSWORD}";`))
		rig.Run(t, exec.Command(rig.Binary(t), "topics", "list", "-b", addrs[0], "--command-config", client))

		admin := kadm.NewClient(rig.Client(t, cluster.Addrs()))
		created, err := admin.CreateTopic(t.Context(), -1, 1, nil, "orders")
		require.NoError(t, err)
		require.EqualValues(t, 5, created.NumPartitions)

		altered, err := admin.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{
			{Name: "config.providers", Value: new("vault")},
			{Name: "config.providers.vault.class", Value: new(classes + "FileConfigProvider")},
			{Name: jaas, Value: new(module + `user_dee="${vault:` + file + `:ann}";`)},
		}, 1)
		require.NoError(t, err)
		require.NoError(t, altered[0].Err, altered[0].ErrMessage)
		if !isKafka { // it takes up a listener's JAAS only when the listener is added
			require.NoError(t, logIn("dee", "from a file"))
		}
	})
}
