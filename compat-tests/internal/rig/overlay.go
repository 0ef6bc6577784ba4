package rig

import (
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

// source returns the file's content with the edit made.
func (e Edit) source(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Checkout(t), e.File))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(text), e.Old), "%s must hold %q once, or the test's edit needs writing anew", e.File, e.Old)
	return strings.Replace(string(text), e.Old, e.New, 1)
}

// BuildWith returns a binary of Klamm with edits, each to another file. It leaves the checkout as it is.
func BuildWith(t testing.TB, edits ...Edit) string {
	t.Helper()
	dir, replaced := t.TempDir(), map[string]string{}
	for i, edit := range edits {
		edited := filepath.Join(dir, fmt.Sprint(i, ".go"))
		require.NoError(t, os.WriteFile(edited, []byte(edit.source(t)), 0o644))
		replaced[filepath.Join(Checkout(t), edit.File)] = edited
	}
	overlay, path := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "klamm")
	replacements, err := json.Marshal(map[string]any{"Replace": replaced})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, replacements, 0o644))
	build := exec.Command("go", "build", "-overlay", overlay, "-o", path, "./cmd/klamm")
	build.Dir = Checkout(t)
	Run(t, build)
	return path
}
