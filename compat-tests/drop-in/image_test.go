package dropin

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// store holds the images and containers of one run.
var store string

func TestMain(m *testing.M) {
	flag.StringVar(&store, "store", "", "keep images in this directory, and use the one that is there instead of building")
	flag.Parse()
	if store == "" {
		var err error
		if store, err = os.MkdirTemp("", "klamm-drop-in-"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(store)
	}
	// A container's user must be able to reach its root file system.
	if err := os.Chmod(store, 0o755); err != nil {
		panic(err)
	}
	m.Run()
}

func buildah(args ...string) *exec.Cmd {
	cmd := exec.Command("buildah", append([]string{"--storage-driver=vfs", "--root=" + store + "/root", "--runroot=" + store + "/run"}, args...)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker")
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	return strings.TrimSpace(rig.Run(t, cmd))
}

const imageName = "localhost/klamm"

// imageConfig is what the Dockerfile tells a container engine.
type imageConfig struct {
	User            string
	Cmd, Entrypoint []string
	Healthcheck     struct{ Test []string }
}

var built struct {
	sync.Once
	config *imageConfig
}

// image builds the Dockerfile, once a run.
func image(t *testing.T) *imageConfig {
	t.Helper()
	built.Do(func() {
		if buildah("inspect", "--type=image", imageName).Run() != nil {
			build(t)
		}
		var inspected struct{ Docker struct{ Config *imageConfig } }
		require.NoError(t, json.Unmarshal([]byte(output(t, buildah("inspect", "--type=image", imageName))), &inspected))
		built.config = inspected.Docker.Config
	})
	require.NotNil(t, built.config, "the image could not be built")
	return built.config
}

func build(t *testing.T) {
	// The builder shares this machine's modules, and fetches none itself.
	rig.Run(t, exec.Command("go", "-C", rig.Checkout(t), "mod", "download"))
	args := []string{"build", "--pull-never", "--network=host", "--tag=" + imageName, "--build-arg=BUILDER=" + builder(t), "--build-arg=VERSION=v0.0.0-test"}
	for variable, target := range map[string]string{"GOROOT": "/usr/local/go:ro", "GOMODCACHE": "/go/modules", "GOCACHE": "/go/cache"} {
		args = append(args, "--volume="+output(t, exec.Command("go", "env", variable))+":"+target)
	}
	rig.Run(t, buildah(append(args, rig.Checkout(t))...))
}

// builder stands in for the golang image, so that no registry is needed: a
// minimal Debian from this machine's mirror, into which its Go is mounted.
func builder(t *testing.T) string {
	const suite, name = "bookworm", "localhost/builder"
	mirror, _, _ := strings.Cut(output(t, exec.Command("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")), "\n")
	require.NotEmpty(t, mirror, "apt knows no Debian mirror; run apt-get update")
	dir := rig.Cached(t, "debian", suite+mirror, func(dir string) {
		rig.Run(t, exec.Command("mmdebstrap", "--variant=apt", suite, filepath.Join(dir, "root.tar"), mirror))
	})
	container := output(t, buildah("from", "scratch"))
	rig.Run(t, buildah("add", container, filepath.Join(dir, "root.tar"), "/"))
	rig.Run(t, buildah("config", "--env=PATH=/usr/local/go/bin:/usr/sbin:/usr/bin:/sbin:/bin", "--env=GOMODCACHE=/go/modules", "--env=GOCACHE=/go/cache",
		"--env=GOPROXY=off", container))
	rig.Run(t, buildah("commit", "--rm", container, name))
	return name
}

func TestImageIsSmallAndRunsUnprivileged(t *testing.T) {
	config := image(t)
	require.Empty(t, config.Entrypoint)
	c := newNetwork(t).container("kafka", "")
	require.Equal(t, "1000", c.shell("id -u"))
	require.Contains(t, c.shell("klamm version"), "klamm v0.0.0-test ")
	require.Error(t, c.command(config.Healthcheck.Test[1:]...).Run(), "no broker runs, so it is not healthy")
	require.Error(t, c.command("nc", "-z", "localhost", "9092").Run())

	var size int64
	require.NoError(t, filepath.WalkDir(c.root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info, err := entry.Info()
			require.NoError(t, err)
			size += info.Size()
		}
		return err
	}))
	t.Logf("the image holds %.1f MB", float64(size)/1e6)
	require.Less(t, size, int64(40e6))
}
