package configprovider

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/jvm"
)

func variable(name string) (string, bool) {
	value, set := map[string]string{"APP_KEY": "${env:ROOT_KEY}", "ROOT_KEY": "s3cret"}[name]
	return value, set
}

func declared(allowedPaths, allowedNames string) map[string]string {
	settings := map[string]string{
		listKey:                 "file, dir,env,bare",
		listKey + ".file.class": fileClass, listKey + ".dir.class": directoryClass, listKey + ".env.class": variableClass,
		listKey + ".file.param.allowed.paths": allowedPaths, listKey + ".dir.param.allowed.paths": allowedPaths,
	}
	if allowedNames != "" {
		settings[listKey+".env.param.allowlist.pattern"] = allowedNames
	}
	return settings
}

// secrets returns a directory laid out as Kubernetes mounts one, with a link that leaves it.
func secrets(t testing.TB) string {
	root := t.TempDir()
	for name, text := range map[string]string{
		"in/..data/password": "\ufeffpass word\r\n", "in/all": "a=old\r\na = one\r\nbroken=s3cret\\u12\n", "in-not/all": "a=s3cret",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Symlink("..data/password", filepath.Join(root, "in/password")))
	require.NoError(t, os.Symlink("../in-not", filepath.Join(root, "in/way-out")))
	require.NoError(t, os.Symlink("../in-not/all", filepath.Join(root, "in/link")))
	return filepath.Join(root, "in")
}

func TestPlaceholdersAreFilledOnceAndOnlyFromWhatIsAllowed(t *testing.T) {
	in := secrets(t)
	providers, err := Declare(declared(in, "APP_.*"), variable, nil)
	require.NoError(t, err)
	fill := func(text string) (string, []string, error) { return providers.Fill(strings.ReplaceAll(text, "IN", in)) }

	filled, supplied, err := fill("${file:IN/all:a}, ${dir:IN:password}, ${env:APP_KEY}, ${other:x} ${env} ${")
	require.NoError(t, err)
	require.Equal(t, "one, pass word, ${env:ROOT_KEY}, ${other:x} ${env} ${", filled)
	require.Len(t, supplied, 3)

	for text, cause := range map[string]string{
		"${env:ROOT_KEY}": "allow-list", "${env:X_APP_KEY}": "allow-list", "${env:APP_NONE}": "not set", "${env:APP_KEY:-default}": "no default",
		"${file:IN-not/all:a}": "allow-list", "${file:IN/../in-not/all:a}": "allow-list", "${file:IN/way-out/all:a}": "allow-list",
		"${file:IN/link:a}": "allow-list", "${dir:IN:link}": "allow-list", "${dir:IN:../in-not/all}": "name of a file",
		"${file:IN/all:b}": "does not set", "${file:IN/none:a}": "cannot be read", "${file:IN/all:broken}": "all:3", "${file:a}": "needs a path",
		"${dir:IN:..data}": "regular file", "${bare:x}": "bare.class is not set",
	} {
		_, _, err := fill(text)
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestClientsReadOnlyWhatTheOperatorHasListed(t *testing.T) {
	in := secrets(t)
	for _, test := range []struct {
		static map[string]string
		reads  bool
	}{{nil, false}, {declared("", ""), false}, {declared(in, "APP_.*"), true}} {
		static, err := Declare(test.static, variable, nil)
		require.NoError(t, err)
		clients, err := static.ForClients(declared("/", ".*"))
		require.NoError(t, err)
		for text, listed := range map[string]bool{"${env:APP_KEY}": true, "${file:" + in + "/all:a}": true, "${env:ROOT_KEY}": false, "${file:" + in + "/link:a}": false} {
			_, _, err = clients.Fill(text)
			require.Equal(t, listed && test.reads, err == nil, text)
		}
	}
}

func TestDeclarationThatCannotBeHonouredIsNamed(t *testing.T) {
	for key, value := range map[string]string{
		".file.class": "com.example.Vault", ".file.param.allowed.path": "/etc", ".dir.param.allowed.paths": "relative", ".env.param.allowlist.pattern": "(",
	} {
		settings := declared("", "")
		settings[listKey+key] = value
		_, err := Declare(settings, variable, nil)
		require.ErrorContains(t, err, listKey+key)
	}
	system, err := jvm.ForTool(func(string) string { return "-D" + classesProperty + "=none" })
	require.NoError(t, err)
	_, err = Declare(declared("", ""), variable, system)
	require.ErrorContains(t, err, classesProperty)
}

func TestSuppliedValuesLeaveErrorsAndLogs(t *testing.T) {
	var redactor Redactor
	redactor.Add(`C:\keys`, "left, right", "7", "warn")
	err := redactor.Error(&fs.PathError{Op: `"C:\\keys" RIGHT`, Path: "7 at 10.0.0.7:77", Err: fs.ErrNotExist})
	require.EqualError(t, err, `"[hidden]" [hidden] [hidden] at 10.0.0.7:77: file does not exist`)
	require.ErrorIs(t, err, fs.ErrNotExist)

	var log strings.Builder
	_, err = redactor.Log(&log).Write([]byte(`{"level":"warn","left":7,"all":["left"],"message":"7 \"keys\": C:\\keys"}` + "\n"))
	require.NoError(t, err)
	require.Equal(t, `{"level":"warn","left":7,"all":["[hidden]"],"message":"7 \"keys\": [hidden]"}`+"\n", log.String())
}

func FuzzPlaceholders(f *testing.F) {
	in := secrets(f)
	providers, err := Declare(declared(in, "APP_.*"), variable, nil)
	require.NoError(f, err)
	f.Add("${file:IN/way-out/../in/all:a}${${env:APP_KEY}}${dir:IN:password}")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "IN", in)
		filled, supplied, err := providers.Fill(text)
		require.NotContains(t, supplied, "s3cret")
		if _, found := providers.Mask(text, ""); !found {
			require.NoError(t, err)
			require.Equal(t, text, filled)
		}
	})
}
