package rig

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Cached returns a directory outside the checkout that fill has filled, now or
// in an earlier run. Another version gets another directory.
func Cached(t testing.TB, name, version string, fill func(dir string)) string {
	t.Helper()
	dir := cacheDir(t, name, version)
	lock, err := os.Create(dir + ".lock")
	require.NoError(t, err)
	defer lock.Close()
	require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	if _, err := os.Stat(dir + ".done"); err != nil {
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.Mkdir(dir, 0o755))
		fill(dir)
		require.NoError(t, os.WriteFile(dir+".done", nil, 0o644))
	}
	return dir
}

func cacheDir(t testing.TB, name, version string) string {
	t.Helper()
	home, err := os.UserCacheDir()
	require.NoError(t, err)
	root := filepath.Join(home, "klamm-compat")
	require.NoError(t, os.MkdirAll(root, 0o755))
	sum := sha256.Sum256([]byte(version))
	return filepath.Join(root, name+"-"+hex.EncodeToString(sum[:6]))
}

// Run runs a command to its end and returns its standard output. The test
// fails unless the command succeeds.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%.300s\n%s\n%s", cmd, tail(string(stdout)), tail(stderr.String()))
	return string(stdout)
}

// Checkout returns the root of the repository.
func Checkout(t testing.TB) string {
	t.Helper()
	return strings.TrimSpace(Run(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/klamm/klamm")))
}

var binary struct {
	sync.Mutex
	path string
}

// Binary returns the path of the klamm command, built from the checkout once a
// run. The environment variable KLAMM_BINARY names another to test instead.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("KLAMM_BINARY"); path != "" {
		return path
	}
	binary.Lock()
	defer binary.Unlock()
	if binary.path == "" {
		build := exec.Command("go", "build", "-o")
		build.Dir = Checkout(t)
		path := filepath.Join(cacheDir(t, "klamm", build.Dir), "klamm")
		build.Args = append(build.Args, path, "./cmd/klamm")
		Run(t, build)
		binary.path = path
	}
	return binary.path
}
