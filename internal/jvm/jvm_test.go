package jvm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func (e environment) properties(t *testing.T) Properties {
	properties, err := ForBroker(e.get)
	require.NoError(t, err)
	return properties
}

func TestEachVariableOutranksThoseBeforeIt(t *testing.T) {
	env := environment{"KAFKA_DEBUG": "y"}
	for name := range strings.FieldsSeq(`JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS KAFKA_HEAP_OPTS KAFKA_JVM_PERFORMANCE_OPTS
		KAFKA_GC_LOG_OPTS KAFKA_JMX_OPTS KAFKA_LOG4J_OPTS JAVA_DEBUG_OPTS KAFKA_OPTS EXTRA_ARGS _JAVA_OPTIONS`) {
		env[name] = "-Dx=earlier -Xss1m -Dx=" + name
		require.Equal(t, name, env.properties(t)["x"].value)
	}
	require.Empty(t, environment{"JAVA_DEBUG_OPTS": "-Dx=1", "JAVA_OPTS": "-Dx=1"}.properties(t))
	tool, err := ForTool(environment{"EXTRA_ARGS": "-Dx=1"}.get)
	require.NoError(t, err)
	require.Empty(t, tool)
}

func TestQuotesCountOnlyWhereJavaReadsTheVariable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "options")
	require.NoError(t, os.WriteFile(file, []byte("-Dx=\"a\\tb\"\r\n#-Dy=1\n"), 0o600))
	for _, test := range [][3]string{
		{"JAVA_TOOL_OPTIONS", `-Dx="a b"'"c'\d`, `a b"c\d`},
		{"JDK_JAVA_OPTIONS", `'-Dx=a b'`, "a b"},
		{"KAFKA_OPTS", `-Dx="a=b"`, `"a=b"`},
		{"KAFKA_OPTS", "-Dy=1\n\t-Dx=a\r", "a"},
		{"KAFKA_OPTS", `"-Dy=1 -Dx=a"`, "a"},
		{"KAFKA_OPTS", "@" + file, "a\tb"},
		{"_JAVA_OPTIONS", "-XX:VMOptionsFile='" + file + "'", `a\tb`},
	} {
		value, _, err := environment{test[0]: test[1]}.properties(t).Get("x")
		require.NoError(t, err)
		require.Equal(t, test[2], value, test[1])
	}
}

func TestOptionsThatStopAJVMAreErrorsWithoutTheirValues(t *testing.T) {
	for _, test := range [][3]string{
		{"JAVA_TOOL_OPTIONS", `-Dx="s3cret`, "$JAVA_TOOL_OPTIONS: a quote is never closed"},
		{"KAFKA_OPTS", `-Dx="s3cret s3cret"`, "-Dx in KAFKA_OPTS has a space"},
		{"KAFKA_OPTS", "-Dx=a @s3cret", "$KAFKA_OPTS: cannot read"},
		{"KAFKA_OPTS", "-Dx=", "${x} has no value"},
	} {
		properties, err := ForBroker(environment{test[0]: test[1]}.get)
		if err == nil {
			_, err = properties.Expand("${x}")
		}
		require.ErrorContains(t, err, test[2])
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestPlaceholdersAreExpandedOnce(t *testing.T) {
	properties := environment{"KAFKA_OPTS": "-Da=1 -Db=${a} -Dempty"}.properties(t)
	for text, want := range map[string]string{
		"": "", "$a{a}": "$a{a}", "<${a}${empty}${b}>": "<1${a}>", "${a}${a": "1${a", "${{a}}${a}": "${{a}}1", "${{a}${a}": "${{a}${a}",
		"${java.io.tmpdir}${/}x": os.TempDir() + string(filepath.Separator) + "x",
	} {
		expanded, err := properties.Expand(text)
		require.NoError(t, err)
		require.Equal(t, want, expanded)
	}
}

func TestLoginConfigInEachForm(t *testing.T) {
	for _, form := range []string{"/etc/jaas.conf", "=/etc/jaas.conf", `"/etc/jaas.conf"`, "file:/etc/jaas.conf", "file:///etc/jaas%2Econf", "${dir}/jaas.conf"} {
		path, variable, err := environment{"KAFKA_JMX_OPTS": "-Ddir=/etc -Djava.security.auth.login.config=" + form}.properties(t).LoginConfig()
		require.NoError(t, err)
		require.Equal(t, []string{"/etc/jaas.conf", "KAFKA_JMX_OPTS"}, []string{path, variable}, form)
	}
}

func FuzzQuotedOptions(f *testing.F) {
	f.Add("a \"b\\\n c' #\\")
	f.Fuzz(func(t *testing.T, text string) {
		for _, argumentFile := range []bool{false, true} {
			words, _ := splitQuoted(text, argumentFile)
			require.LessOrEqual(t, len(strings.Join(words, "")), len(text))
		}
	})
}
