package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/setting"
)

func loadText(t *testing.T, content string) (*Settings, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.properties")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Load(Sources{File: path})
}

func TestEverySpellingOfAFileGivesTheSameSettings(t *testing.T) {
	const plain = "# Größe\nbroker.rack=zürich\nlog.cleanup.policy=compact,delete\nunclean.leader.election.enable=true\nnum.partitions=6\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, content := range map[string]string{
		"plain":              plain,
		"CRLF":               strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(plain, "\n", "\r"),
		"byte-order mark":    "\ufeff" + plain[strings.Index(plain, "broker"):],
		"Latin-1 comment":    strings.NewReplacer("ö", "\xf6", "ß", "\xdf").Replace(plain),
		"UTF-16":             string(wide),
		"escapes":            strings.ReplaceAll(plain, "ü", `\u00fc`),
		"colons":             strings.ReplaceAll(plain, "=", ": "),
		"spaces":             strings.ReplaceAll(plain, "=", "  "),
		"padding":            strings.NewReplacer("=", " = ", "\n", " \t\n  ").Replace(plain),
		"continuation":       strings.ReplaceAll(plain, ",", ", \\\r\n    "),
		"capitals":           strings.ReplaceAll(plain, "true", "TRUE"),
		"no final line end":  strings.TrimSpace(plain),
		"comment ends in \\": "! C:\\\n" + plain[strings.Index(plain, "broker"):],
	} {
		t.Run(name, func(t *testing.T) {
			settings, warnings, err := loadText(t, content)
			require.NoError(t, err)
			require.Empty(t, warnings)
			require.Equal(t, "zürich", settings.Node().Rack)
			require.Equal(t, []string{"compact", "delete"}, settings.items("log.cleanup.policy"))
			require.True(t, setting.TopicUncleanLeaderElectionEnable.Get(settings.Topic(nil)))
			require.Equal(t, 6, setting.NumPartitions.Get(settings))
		})
	}
}

func TestCommentAfterAClosedValueIsDroppedWithAWarning(t *testing.T) {
	for _, comment := range []string{"   # two days", "#two", "\t# 保留两天", "　＃ 二日", " // deux jours", " ; zwei", " # \xb1\xa3\xc1\xf4", " # a = b"} {
		settings, warnings, err := loadText(t, "\nlog.retention.hours=48"+comment+"\ndelete.topic.enable=false"+comment+"\ncompression.type=zstd"+comment)
		require.NoError(t, err, comment)
		require.Equal(t, (48 * time.Hour).Milliseconds(), setting.TopicRetentionMs.Get(settings.Topic(nil)))
		require.False(t, setting.DeleteTopicEnable.Get(settings))
		require.Equal(t, "zstd", settings.text("compression.type"))
		require.Len(t, warnings, 3)
		require.Contains(t, warnings[0], "server.properties:2: log.retention.hours")
	}
}

func TestAmbiguousOrBadEntryNamesFileLineAndKey(t *testing.T) {
	for entry, key := range map[string]string{
		"log.dirs=/data # the big disk":         "log.dirs",
		`log.dirs=C:\kafka\data`:                "log.dirs",
		`log.dirs=C:\users\me`:                  "log.dirs",
		"log.dirs=/data\\\nnum.partitions=3":    "log.dirs",
		`log.dirs=.\data`:                       "log.dirs",
		"broker.rack=z\xfcrich":                 "broker.rack is not valid UTF-8",
		"ssl.key.password=s3cret\xfc":           "ssl.key.password is not valid UTF-8",
		"num.partitions\xa0=3":                  "this line is not valid UTF-8",
		`log.dirs="/data"`:                      "log.dirs",
		"num.partitions=three":                  "num.partitions",
		"num.partitions=0":                      "num.partitions",
		"num.partitions=":                       "num.partitions",
		"log.retention.bytes=1,000":             "log.retention.bytes",
		"message.max.bytes=9999999999":          "message.max.bytes",
		"auto.create.topics.enable=yes":         "auto.create.topics.enable",
		"listeners=localhost:9092":              "listeners",
		"principal.builder.class=com.example.B": "principal.builder.class",
		"authorizer.class.name=com.example.A":   "authorizer.class.name",
	} {
		_, _, err := loadText(t, "# first\n"+entry+"\n")
		require.ErrorContains(t, err, "server.properties:2: ", entry)
		require.ErrorContains(t, err, key)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestMessageNamesTheCauseAndNotItsEffect(t *testing.T) {
	const listeners = "\nlisteners=PLAINTEXT://:1,CONTROLLER://:2"
	for content, cause := range map[string]string{
		`process.roles="broker,controller"`:         ":1: process.roles is in quotes",
		"listeners=SASL_PLAINTEXT://:1":             "sasl.enabled.mechanisms is not set",
		`num.partitions='3'`:                        ":1: num.partitions is in quotes",
		"controller.listener.names=控制器" + listeners: `:1: controller.listener.names has "控制器"`,
		"controller.listener.names=" + listeners:    ":2: listeners has CONTROLLER, but controller.listener.names is not set",
	} {
		_, _, err := loadText(t, content)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestEmptyFileEarnsAWarning(t *testing.T) {
	_, warnings, err := loadText(t, "\r\n")
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "server.properties: the file is empty")
}

func TestHashBelongsToAValueWhenEscapedOrInASecret(t *testing.T) {
	settings, warnings, err := loadText(t, "broker.rack=row \\#4\nssl.key.password=a #b\nssl.keystore.password=a#${b}\n")
	require.NoError(t, err)
	require.Equal(t, "row #4", settings.text("broker.rack"))
	require.Equal(t, "a #b", settings.text("ssl.key.password"))
	require.Equal(t, "a#${b}", settings.text("ssl.keystore.password"))
	require.Len(t, warnings, 1)
	require.NotContains(t, warnings[0], "#b")
}

func TestRepeatedKeyTakesItsLastLine(t *testing.T) {
	settings, warnings, err := loadText(t, "num.partitions=bad\nnum.partitions=3\n")
	require.NoError(t, err)
	require.Equal(t, 3, setting.NumPartitions.Get(settings))
	require.Len(t, warnings, 1)
}

func TestUnknownKeyIsAnsweredWithTheNearest(t *testing.T) {
	_, warnings, err := loadText(t, "num.partitons=3\nretention.ms=5\nnum.io.threads=64\nzookeeper.session.timeout.ms=1\n")
	require.NoError(t, err)
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], "num.partitions")
	require.Contains(t, warnings[1], "log.retention.ms")
}

func TestLooseLinesOfASecretAreNeitherLoggedNorDescribed(t *testing.T) {
	for _, content := range []string{
		"ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEs3cret+/\ns3cret==\ns3cret=\n-----END PRIVATE KEY-----",
		"ssl.keystore.key=-----BEGIN PRIVATE KEY----- \\ \n  MIIEs3cret \\\n  -----END PRIVATE KEY-----",
		"#ssl.keystore.key=-----BEGIN PRIVATE KEY-----\\\n  MIIEs3cret\\\n  MIIEs3cret",
		"sasl.jaas.config=Module required\n user_s3cret=\"a\"\n user_s3cret=\"b\" password=\n \"my.s3cret words\";",
		"ssl.key.password=\n  my.s3cret",
		"ssl.key.password=\n  s3cret\\user",
		"ssl.key.password=\n  s3cret \\\nnum.partitions=3",
	} {
		settings, warnings, err := loadText(t, content)
		told := fmt.Sprint(warnings, err)
		require.Contains(t, told, "server.properties:2: this line", content)
		if err == nil {
			told += fmt.Sprint(settings.Describe(), settings.Explain())
		}
		require.NotContains(t, told, "s3cret", content)
	}

	settings, warnings, err := loadText(t, "ssl.key.password=x\nlisseners=SSL://:1\nmy.plugin.level=3\nNUM_PARTITIONS=2")
	require.NoError(t, err)
	for i, name := range []string{"lisseners", "my.plugin.level", "NUM_PARTITIONS"} {
		require.Contains(t, warnings[i], name, "what is plainly a key is named")
		require.Contains(t, settings.names(), name)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("num.partitions=3 # three\r\nlisteners=A://[::1]:1,\\\n B://:2\nlistener.security.protocol.map=A:SSL,B:PLAINTEXT", "KAFKA_NODE_ID", "2")
	f.Add("\xff\xfea\x00=\x00", "KAFKA_CREATE_TOPICS", "a:1:1:compact,delete,b")
	f.Add("log.dirs=C:\\u12\n=\n\\", "KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://_{HOSTNAME_COMMAND}:1")
	f.Add("controller.quorum.voters=1@a:1,2@b:2\nbroker.id=-1", "KAFKA_LISTENER_NAME_A_B_PLAIN_SASL_JAAS_CONFIG", "x")
	f.Fuzz(func(t *testing.T, file, variable, text string) {
		l := newLoader(map[string]value{})
		l.readProperties("server.properties", file)
		env := environment{}
		namesOptionsFile := strings.Contains(variable, "_OPT") && strings.ContainsAny(text, "@:") || variable == "EXTRA_ARGS"
		// These variables name files to read, which is not for a fuzzer to choose.
		if !strings.HasSuffix(variable, "_CREDENTIALS") && !strings.HasSuffix(variable, "_FILE") && !namesOptionsFile {
			env[variable] = text
		}
		settings, err := l.complete(env, nil)
		if err != nil {
			return
		}
		require.NotEmpty(t, settings.Node().Listeners)
		require.Len(t, settings.Explain(), len(settings.Describe()))
		require.NotEmpty(t, settings.Topic(nil).Describe())
		_, err = settings.With(nil)
		require.NoError(t, err, "valid settings stay valid")
	})
}
