package config

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A key is read by its name, so code that reads one has that name as a string.
func TestKeyWithNoEffectIsNeverRead(t *testing.T) {
	isInert := map[string]bool{}
	for _, s := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range s.keys() {
			isInert[name] = k.is(inert)
			if k.inherits != "" && !k.is(inert) {
				assert.False(t, brokerScope.keys()[k.inherits].is(inert), "%s has an effect, and inherits %s", name, k.inherits)
			}
		}
	}
	for name, units := range fallbacks {
		for _, unit := range units {
			assert.Equal(t, isInert[name], isInert[unit.name], "%s stands in for %s", unit.name, name)
		}
	}

	// These files only list keys, or check their values as Kafka does.
	onlyChecks := regexp.MustCompile(`_test\.go$|/config/(keys_\w+|relations|special_values|alter)\.go$`)
	effective := 0
	for _, root := range []string{"../../../broker", "../../../coordinator", "../../../storage", "../../../internal/keystore"} {
		require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || onlyChecks.MatchString(filepath.ToSlash(path)) {
				return err
			}
			for _, text := range stringsIn(t, path) {
				marked, isKey := isInert[text]
				assert.False(t, marked, "%s reads %s, which is marked as having no effect", path, text)
				if isKey {
					effective++
				}
			}
			return nil
		}))
	}
	require.Greater(t, effective, 100, "the search must find the keys that are read")
}

func stringsIn(t *testing.T, path string) (texts []string) {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if kind == token.STRING {
			texts = append(texts, text[1:len(text)-1])
		}
	}
	return texts
}
