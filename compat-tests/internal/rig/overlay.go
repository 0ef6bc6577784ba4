package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Edit replaces a text that occurs once in a file, whose path is from the checkout's root.
type Edit struct{ File, Old, New string }

// BuildWith returns a binary of Klamm with edits. It leaves the checkout as it is.
func BuildWith(t testing.TB, edits ...Edit) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "klamm")
	build := exec.Command("go", "build", "-overlay", Overlay(t, edits...), "-o", path, "./cmd/klamm")
	build.Dir = Checkout(t)
	Run(t, build)
	return path
}

// Overlay returns the path of a file for the flag -overlay, with which a build sees the edits.
func Overlay(t testing.TB, edits ...Edit) string {
	t.Helper()
	dir, replaced := t.TempDir(), map[string]string{}
	for i, edit := range edits {
		original := filepath.Join(Checkout(t), edit.File)
		text, err := os.ReadFile(cmp.Or(replaced[original], original))
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), edit.Old), "%s must hold %q once, or the test's edit needs writing anew", edit.File, edit.Old)
		replaced[original] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		require.NoError(t, os.WriteFile(replaced[original], []byte(strings.Replace(string(text), edit.Old, edit.New, 1)), 0o644))
	}
	overlay := filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": replaced})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, replacements, 0o644))
	return overlay
}
