package dropin

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const module = "github.com/klamm/klamm"

// workplace is a directory, and the variables of the commands that run in it.
type workplace struct {
	t       *testing.T
	dir     string
	environ []string
}

func (w workplace) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), w.environ...)
	return cmd
}

func (w workplace) run(args ...string) string {
	w.t.Helper()
	return output(w.t, w.command(args...))
}

// clone has what is committed and no more, as a user's would.
func clone(t *testing.T) workplace {
	w := workplace{t: t, dir: t.TempDir()}
	w.run("git", "clone", "--quiet", "file://"+rig.Checkout(t), ".")
	return w
}

// serves checks that an installed binary runs a broker, and returns its version.
func serves(t *testing.T, binary string) (version string) {
	build, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	require.Contains(t, build.String(), "x509negativeserial=1")
	klamm := serve(t, binary, "--http", "off", "--topic", "orders")
	require.Contains(t, klamm.run("topics", "-b", klamm.bootstrap), "orders")
	require.NoError(t, klamm.Stop())
	return strings.Fields(klamm.run("version"))[1]
}

// importFromOutside runs a program and a test of a new module, which gets Klamm by a go command.
func importFromOutside(t *testing.T, environ []string, get ...string) {
	w := workplace{t, t.TempDir(), environ}
	require.NoError(t, os.CopyFS(w.dir, os.DirFS("testdata/outside")))
	w.run("go", "mod", "init", "example.com/outside")
	w.run(get...)
	w.run("go", "mod", "tidy")
	require.Contains(t, w.run("go", "run", "."), "serving on 127.0.0.1:")
	require.Contains(t, w.run("go", "test", "-vet=off", "-v"), "--- PASS: TestOrders")
}

func TestInstallFromAClone(t *testing.T) {
	source, bin := clone(t), t.TempDir()
	source.environ = []string{"GOBIN=" + bin}
	source.run("go", "install", "./cmd/klamm")
	require.Regexp(t, `^(devel|v\d)`, serves(t, filepath.Join(bin, "klamm")))
	importFromOutside(t, nil, "go", "mod", "edit", "-replace", module+"="+source.dir)
}

func TestInstallFromAGitURL(t *testing.T) {
	source, bin := clone(t), t.TempDir()
	source.run("git", "tag", "--force", "v0.999.0")
	source.run("go", "mod", "tidy") // fetches all that a dependent's go mod tidy looks at
	user := workplace{t, t.TempDir(), []string{
		"GOPRIVATE=" + module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + source.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		// The made-up version stays out of the real module cache, which supplies the rest.
		"GOBIN=" + bin, "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw " + source.run("go", "env", "GOFLAGS"),
		"GOPROXY=file://" + source.run("go", "env", "GOMODCACHE") + "/cache/download", "GOSUMDB=off",
	}}
	user.run("go", "install", module+"/cmd/klamm@latest")
	require.Equal(t, "v0.999.0", serves(t, filepath.Join(bin, "klamm")))
	importFromOutside(t, user.environ, "go", "get", module+"@latest")
}

func TestReleaseArchiveHoldsABrokerAndMatchesItsChecksum(t *testing.T) {
	source := clone(t)
	require.Error(t, source.command(".ci/release", "latest").Run())
	target := runtime.GOOS + "/" + runtime.GOARCH
	sums := source.run(".ci/release", "v1.2.3", target)
	require.Equal(t, sums, clone(t).run(".ci/release", "v1.2.3", target), "another clone gives the same bytes")

	name := "klamm_v1.2.3_" + strings.ReplaceAll(target, "/", "_")
	dist := workplace{t: t, dir: filepath.Join(source.dir, "dist")}
	require.Contains(t, dist.run("sha256sum", "--check", "klamm_v1.2.3_checksums.txt"), name+".tar.gz: OK")
	dist.run("tar", "--extract", "--file", name+".tar.gz")
	require.FileExists(t, filepath.Join(dist.dir, name, "LICENSE"))
	require.Equal(t, "v1.2.3", serves(t, filepath.Join(dist.dir, name, "klamm")))
}
