package jaas

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/jvm"
)

const sample = `
/* Two sections,
   with comments. */
KafkaServer {
    a.Module required   // to the end of the line
        user_alice="semi;colon \"quoted\" \\ // kept"
        "user_b@example.com" = 'single\101\477'
        debug=true;
    b.Module Optional;
};
internal.KafkaServer { other.Module sufficient; };
`

func TestFileIsReadHoweverItWasSaved(t *testing.T) {
	for _, content := range []string{
		sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", "\r"),
		strings.ReplaceAll(sample, "  ", "\u00a0"), "// Gr\xfc\xdfe" + sample,
	} {
		path := filepath.Join(t.TempDir(), "jaas.conf")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		sections, err := ReadFile(path, nil)
		require.NoError(t, err)
		require.Equal(t, map[string][]Module{
			"KafkaServer": {
				{"a.Module", map[string]string{"user_alice": `semi;colon "quoted" \ // kept`, "user_b@example.com": "singleA'7", "debug": "true"}},
				{"b.Module", map[string]string{}},
			},
			"internal.KafkaServer": {{"other.Module", map[string]string{}}},
		}, sections)
	}
}

func TestErrorsGiveThePlaceAndNotTheSecret(t *testing.T) {
	for text, expected := range map[string]string{
		"S {\n m required password=\"hunter2; };":     "a closing quote for the value at line 2, column 22",
		`S { m required password "hunter2"; };`:       `'=' at line 1`,
		`S { m password="hunter2"; };`:                "the flag",
		`S { m required password="hunter2" };`:        `';'`,
		`S { m required; }; }`:                        "the end",
		"S { m required; };\nS { m required; };":      "an earlier section has the name of the one at line 2",
		"# hunter2\nS { m required; };":               "the # at line 1, column 1 starts no comment",
		`S { m required password=“hunter2”; };`:       "curly",
		"S {\nm required password=\"hunter2\xfc\";};": "not valid UTF-8 at line 2",
		`S { m required password="a${hunter2}"; };`:   "line 1, column 25: a placeholder ${NAME} has no value",
	} {
		_, err := parseFile(text, nil)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOnlyTheValuesOfAFileAreExpanded(t *testing.T) {
	properties, err := jvm.ForBroker(func(string) string { return "-Dx=real" })
	require.NoError(t, err)
	const module = `m required "${x}"="${x}";`
	sections, err := parseFile("S { /* ${unset} */ "+module+" };", properties)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"${x}": "real"}, sections["S"][0].Options)
	modules, err := ParseModules(module)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"${x}": "${x}"}, modules[0].Options)
}

func FuzzJAAS(f *testing.F) {
	f.Add(sample)
	f.Add(`S { m required a="\`)
	f.Add(`m required user_a="b" c=d;`)
	f.Fuzz(func(t *testing.T, text string) {
		_, asSetting := ParseModules(text)
		_, asFile := parseFile(text, nil)
		for _, err := range []error{asFile, asSetting} {
			if err != nil && !strings.Contains(err.Error(), "} has no value") {
				require.Regexp(t, `^[a-zA-Z8 ,'{};=-]+ at line \d+, column \d+(; the # at line \d+, column \d+ [a-zA-Z ,/]+)?$`, err.Error())
			}
		}
	})
}
