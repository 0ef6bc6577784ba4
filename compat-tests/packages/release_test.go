package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const version = "1.2.3" // the one that the examples name

var release struct {
	sync.Mutex
	clone string
	built bool
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "release-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	release.clone = dir
	m.Run()
}

// released returns a path in a clone whose dist/ has this machine's packages.
func released(t testing.TB, path ...string) string {
	release.Lock()
	defer release.Unlock()
	if !release.built {
		require.NoError(t, os.RemoveAll(release.clone))
		cloneInto(t, release.clone)
		rig.Run(t, exec.Command(filepath.Join(release.clone, ".ci/release"), "v"+version, runtime.GOOS+"/"+runtime.GOARCH))
		release.built = true
	}
	return filepath.Join(append([]string{release.clone}, path...)...)
}

func cloneInto(t testing.TB, dir string) {
	rig.Run(t, exec.Command("git", "clone", "--quiet", "file://"+rig.Checkout(t), dir))
}

// project is a user's directory, and the variables of the commands that run in it.
type project struct {
	t       testing.TB
	dir     string
	environ []string
}

// newProject has neither Go nor klamm on its path, and has a variable of its own that a broker would refuse.
func newProject(t testing.TB) *project {
	bin := t.TempDir()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // a path may name directories that do not exist
		for _, entry := range entries {
			if name := entry.Name(); name != "go" && name != "klamm" {
				if err := os.Symlink(filepath.Join(dir, name), filepath.Join(bin, name)); !os.IsExist(err) {
					require.NoError(t, err)
				}
			}
		}
	}
	p := &project{t, t.TempDir(), []string{"PATH=" + bin, "KLAMM_BINARY=", "KAFKA_COMPRESSION_TYPE=none"}}
	require.Error(t, p.command("sh", "-c", "command -v go").Run())
	return p
}

// example returns a project with a copy of one of examples/.
func example(t testing.TB, name string) *project {
	p := newProject(t)
	require.NoError(t, os.CopyFS(p.dir, os.DirFS(released(t, "examples", name))))
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

// add copies a file of testdata into the project.
func (p *project) add(name string) {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(p.t, err)
	require.NoError(p.t, os.WriteFile(p.path(name), text, 0o644))
}

// command goes through env, so that the program is looked up in the project's path.
func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command("env", args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.environ...)
	return cmd
}

func (p *project) run(args ...string) string {
	p.t.Helper()
	return strings.TrimSpace(rig.Run(p.t, p.command(args...)))
}
