package config

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/setting"
)

func TestVariableIsPropertiesText(t *testing.T) {
	for _, test := range [][3]string{
		{"SASL_JAAS_CONFIG", "M required \\\n  user_ann=\"pw\";\n", `M required user_ann="pw";`},
		{"SASL_JAAS_CONFIG", `M required \ user_ann="pw";`, `M required  user_ann="pw";`},
		{"SASL_JAAS_CONFIG", `M required user_ann=\"pw\";`, `M required user_ann="pw";`},
		{"SASL_JAAS_CONFIG", "M required \\\r\n ssl.protocol=\"TLS\";\\\r\n", `M required ssl.protocol="TLS";`},
		{"SSL_KEYSTORE_KEY", `-----BEGIN KEY-----\nAAAA\n-----END KEY-----`, "-----BEGIN KEY-----\nAAAA\n-----END KEY-----"},
		{"SSL_KEY_PASSWORD", `a\\b\u00fc#`, `a\bü#`},
		{"LOG_DIRS", `C:\\kafka`, `C:\kafka`},
		// Kafka cannot start with these, and their meaning is plain.
		{"SASL_JAAS_CONFIG", "M required\n  user_ann=\"pw\" \\\n  user_bob=\"pw\";\n", "M required\nuser_ann=\"pw\" user_bob=\"pw\";"},
		{"SSL_KEYSTORE_KEY", "-----BEGIN KEY-----\nAA==\n-----END KEY-----\n", "-----BEGIN KEY-----\nAA==\n-----END KEY-----"},
		{"LOG_DIRS", "/a,\n/b\n", "/a,/b"},
		{"SASL_ENABLED_MECHANISMS", "PLAIN,\nOAUTHBEARER", "PLAIN,OAUTHBEARER"},
	} {
		for _, prefix := range []string{apachePrefix, bitnamiPrefix} {
			settings, warnings := loadEnviron(t, prefix+test[0]+"="+test[1])
			require.Empty(t, warnings)
			require.Equal(t, test[2], settings.text(keyOf(test[0])))
		}
	}
	settings, _ := loadEnviron(t, `KLAMM_SCRAM_USERS=ann="a\"b"`)
	require.Equal(t, `ann="a\"b"`, settings.text("klamm.scram.users"))
}

func TestDoubtfulVariableHasKafkasValueAndAWarning(t *testing.T) {
	for _, test := range [][4]string{
		{"SUPER_USERS", "User:a;\nUser:s3cret", "User:a;", "the further lines are ignored"},
		{"BROKER_RACK", "row #4", "row #4", "may be a comment"},
		{"BROKER_RACK", `"a"`, `"a"`, "is in quotes"},
		{"SSL_KEY_PASSWORD", `\s3cret`, "s3cret", "starts no escape"},
		{"SUPER_USERS", `User:CN=a\,b`, "User:CN=a,b", "starts no escape"},
	} {
		settings, warnings := loadEnviron(t, apachePrefix+test[0]+"="+test[1])
		require.Equal(t, test[2], settings.text(keyOf(test[0])))
		require.Len(t, warnings, 1)
		require.Regexp(t, `^\$KAFKA_`+test[0]+": .*"+test[3], warnings[0])
		require.NotContains(t, warnings[0], "s3cret")
		require.NotContains(t, fmt.Sprint(settings.names()), "s3cret")
	}
}

func TestFurtherLineOfAVariableSetsItsOwnKey(t *testing.T) {
	settings, _ := loadEnviron(t, "KAFKA_BROKER_RACK=a\nnum.partitions=3", "KAFKA_EXTRA=\ndelete.topic.enable=false")
	require.Equal(t, "a", settings.Node().Rack)
	require.Equal(t, 3, setting.NumPartitions.Get(settings))
	require.False(t, setting.DeleteTopicEnable.Get(settings))
}

func TestBadVariableIsNamedWithTheCause(t *testing.T) {
	for variable, cause := range map[string]string{
		`KAFKA_LOG_DIRS=C:\kafka\data`:      `$KAFKA_LOG_DIRS: log.dirs has a backslash, which this format reads as an escape; write paths with / or \\`,
		`KAFKA_CFG_LOG_DIRS=C:\users\me`:    "$KAFKA_CFG_LOG_DIRS: log.dirs has a backslash",
		`KAFKA_SSL_KEY_PASSWORD=s3cret\`:    "ends in a backslash",
		`KAFKA_SSL_KEY_PASSWORD=s3cret\up`:  "four hex digits",
		"KAFKA_SSL_KEY_PASSWORD=s3cret\xfc": "not valid UTF-8",
		`KAFKA_NUM_PARTITIONS="3"`:          "is in quotes",
	} {
		_, _, err := Load(Sources{Environ: []string{variable}})
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "s3cret")
	}
}
