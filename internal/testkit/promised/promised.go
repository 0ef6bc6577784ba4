// Package promised lets tests hold the code to what releases have offered. Each
// text file here lists one kind of thing, a line for each. A line may be added
// and never removed. `.ci/promises renew` adds what is new.
package promised

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Hold fails the test for each line of a list that is not among those present.
// The test's name must begin with TestPromised, for .ci/promises to find it.
func Hold(t testing.TB, list string, present []string) {
	t.Helper()
	dir, err := directory()
	if err != nil {
		t.Fatal(err)
	}
	gone, err := hold(filepath.Join(dir, list+".txt"), present, os.Getenv("KLAMM_RENEW_PROMISES") != "")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range gone {
		t.Errorf("%q is gone, and internal/testkit/promised/%s.txt promises it", line, list)
	}
}

func hold(path string, present []string, renew bool) (gone []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil && (!renew || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	present = slices.Compact(slices.Sorted(slices.Values(present)))
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !slices.Contains(present, line) {
			gone = append(gone, line)
		}
	}
	if !renew || len(gone) > 0 {
		return gone, nil
	}
	return nil, os.WriteFile(path, []byte(strings.Join(present, "\n")+"\n"), 0o644)
}

// directory finds this package's from that of any other, where its tests run.
func directory() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "internal", "testkit", "promised"), nil
		}
	}
	return "", errors.Join(err, errors.New("the test does not run inside the module"))
}
