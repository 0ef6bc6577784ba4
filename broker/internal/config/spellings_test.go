package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/setting"
)

func TestSpellingOfMostVariablesWins(t *testing.T) {
	for _, test := range []struct{ winner, leftover, key, want string }{
		{"NUM_PARTITIONS=2", "NUM_PARTITIONS=5", "num.partitions", "2"},
		{"NODE_ID=2", "BROKER_ID=5", "node.id", "2"},
		{"LOG_RETENTION_HOURS=1", "LOG_RETENTION_MS=5", "log.retention.ms", "3600000"},
		{"LOG_DIR=/a", `LOG_DIRS=C:\b`, "log.dirs", "/a"},
		{"SSL_KEY_PASSWORD=s3cret", "SSL_KEY_PASSWORD=old-s3cret", "ssl.key.password", "s3cret"},
	} {
		for most, fewest := range map[string]string{apachePrefix: bitnamiPrefix, bitnamiPrefix: apachePrefix} {
			settings, warnings := loadEnviron(t, most+test.winner, fewest+test.leftover, most+"BROKER_RACK=a",
				"KAFKA_HEAP_OPTS=-Xmx1g", "KAFKA_CLUSTER_ID=abc", "KAFKA_CLIENT_USERS=a")
			require.Equal(t, test.want, settings.text(test.key))
			winner, _, _ := strings.Cut(most+test.winner, "=")
			leftover, _, _ := strings.Cut(fewest+test.leftover, "=")
			require.Len(t, warnings, 1)
			require.Contains(t, warnings[0], "$"+leftover+": is ignored: it disagrees with "+winner+",")
			require.NotContains(t, warnings[0], "s3cret")
		}
	}
}

func TestTieOfSpellingsIsAnError(t *testing.T) {
	_, _, err := Load(Sources{Environ: []string{"KAFKA_NUM_PARTITIONS=2", "KAFKA_CFG_NUM_PARTITIONS=5"}})
	require.ErrorContains(t, err, "$KAFKA_CFG_NUM_PARTITIONS: disagrees with KAFKA_NUM_PARTITIONS,")
}

func TestSpellingsThatDoNotDisagreeAllCount(t *testing.T) {
	settings, warnings := loadEnviron(t, "KAFKA_DELETE_TOPIC_ENABLE=FALSE", "KAFKA_CFG_DELETE_TOPIC_ENABLE=false",
		"KAFKA_NUM_PARTITIONS=", "KAFKA_CFG_NUM_PARTITIONS=5", "KAFKA_BROKER_ID=-1", "KAFKA_CFG_NODE_ID=3",
		"KAFKA_LOG_ROLL_HOURS=1", "KAFKA_CFG_LOG_ROLL_MS=3600000", "KAFKA_BROKER_RACK=a")
	require.Empty(t, warnings)
	require.Equal(t, 5, setting.NumPartitions.Get(settings))
	require.EqualValues(t, 3, settings.Node().ID)
	require.Equal(t, "a", settings.Node().Rack)
}
