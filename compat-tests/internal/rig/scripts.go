package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Python returns the path of an interpreter that has what a requirements file lists.
func Python(t testing.TB, requirements string) string {
	t.Helper()
	text, err := os.ReadFile(requirements)
	require.NoError(t, err)
	dir := Cached(t, "python", string(text), func(dir string) {
		Run(t, exec.Command("python3", "-m", "venv", dir))
		Run(t, exec.Command(filepath.Join(dir, "bin", "pip"), "install", "--quiet", "-r", requirements))
	})
	return filepath.Join(dir, "bin", "python")
}

// NodeJS returns the command for a CommonJS script that needs what a package.json lists.
func NodeJS(t testing.TB, manifest, script string) *exec.Cmd {
	t.Helper()
	text, err := os.ReadFile(manifest)
	require.NoError(t, err)
	dir := Cached(t, "node", string(text), func(dir string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), text, 0o644))
		Run(t, exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts"))
	})
	node := exec.Command("node", script)
	node.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(dir, "node_modules"))
	return node
}
