package packages

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// standInGo builds a file that holds the name of its platform, which spares six cross-compilations.
const standInGo = `#!/bin/sh
[ "$1" = build ] || exec "$REAL_GO" "$@"
while [ "$1" != -o ]; do shift; done
binary=$2/klamm$("$REAL_GO" env GOEXE)
printf %s "$GOOS-$GOARCH" >"$binary"
chmod +x "$binary"
`

func TestEachPlatformGetsItsOwnBinary(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	cloneInto(t, clone)
	realGo, err := exec.LookPath("go")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte(standInGo), 0o755))
	build := exec.Command(filepath.Join(clone, ".ci/release"), "v1.2.3-rc.1")
	build.Env = append(os.Environ(), "REAL_GO="+realGo, "PATH="+bin+":"+os.Getenv("PATH"))
	rig.Run(t, build)
	dist := filepath.Join(clone, "dist")

	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("npm asked its registry for %s", r.URL)
		http.NotFound(w, r)
	}))
	defer registry.Close()

	for _, platform := range []struct{ name, binary, pip, npmOS, npmCPU string }{
		{"linux-amd64", "klamm", "manylinux2014_x86_64", "linux", "x64"},
		{"linux-arm64", "klamm", "musllinux_1_1_aarch64", "linux", "arm64"},
		{"darwin-amd64", "klamm", "macosx_13_0_x86_64", "darwin", "x64"},
		{"darwin-arm64", "klamm", "macosx_15_0_arm64", "darwin", "arm64"},
		{"windows-amd64", "klamm.exe", "win_amd64", "win32", "x64"},
		{"windows-arm64", "klamm.exe", "win_arm64", "win32", "arm64"},
	} {
		t.Run(platform.name, func(t *testing.T) {
			p := newProject(t)
			holdsIt := func(files fs.FS, dir string) {
				text, err := fs.ReadFile(files, dir+"/"+platform.binary)
				require.NoError(t, err)
				require.Equal(t, platform.name, string(text))
			}

			p.run("python3", "-m", "pip", "install", "--no-index", "--find-links", dist,
				"--platform", platform.pip, "--only-binary=:all:", "--target", "site", "klamm==1.2.3rc1")
			holdsIt(os.DirFS(p.dir), "site/klamm/bin")
			require.FileExists(t, p.path("site/klamm/py.typed"))

			require.NoError(t, os.WriteFile(p.path("package.json"), []byte("{}"), 0o644))
			npm := []string{"npm", "--registry", registry.URL, "--no-audit", "--no-update-notifier", "--cache", t.TempDir(),
				"--os", platform.npmOS, "--cpu", platform.npmCPU}
			for _, args := range [][]string{{"install", filepath.Join(dist, "klamm-1.2.3-rc.1.tgz")}, {"ci"}} {
				p.run(append(npm, args...)...)
				installed, err := fs.Glob(os.DirFS(p.dir), "node_modules/klamm-*")
				require.NoError(t, err)
				require.Equal(t, []string{"node_modules/klamm-" + platform.npmOS + "-" + platform.npmCPU}, installed)
				holdsIt(os.DirFS(p.dir), installed[0])
			}

			jar, err := zip.OpenReader(filepath.Join(dist, "klamm-"+platform.name+"-1.2.3-rc.1.jar"))
			require.NoError(t, err)
			defer jar.Close()
			holdsIt(jar, "META-INF/klamm/"+platform.name)
		})
	}
	for _, name := range []string{"klamm_1.2.3~rc.1_amd64.deb", "klamm_1.2.3~rc.1_arm64.deb", "klamm-1.2.3~rc.1-1.x86_64.rpm", "klamm-1.2.3~rc.1-1.aarch64.rpm"} {
		require.FileExists(t, filepath.Join(dist, name))
	}
}
