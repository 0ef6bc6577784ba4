package configprovider

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/properties"
	"github.com/klamm/klamm/internal/textfile"
)

// provider is one class with its allow-list. Without a list it may read anything.
type provider struct {
	// class is empty for a provider that is only listed.
	class        string
	allowedPaths []string
	allowedNames *regexp.Regexp
}

// configure refuses a parameter that it does not know, which may be a misspelt allow-list.
func (p *provider) configure(prefix string, settings map[string]string) error {
	known := prefix + "allowed.paths"
	if p.class == variableClass {
		known = prefix + "allowlist.pattern"
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if strings.HasPrefix(key, prefix) && key != known {
			return fmt.Errorf("%q is no parameter of that provider, which takes only %s", key, known)
		}
	}
	list, set := settings[known]
	list = strings.TrimSpace(list)
	if p.class == variableClass && set {
		var err error
		if p.allowedNames, err = regexp.Compile("^(?:" + list + ")$"); err != nil {
			return fmt.Errorf("%s: %w", known, err)
		}
	} else if list != "" {
		for path := range strings.SplitSeq(list, ",") {
			if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
				return fmt.Errorf("%s has %q, which is not an absolute path", known, path)
			}
			p.allowedPaths = append(p.allowedPaths, path)
		}
	}
	return nil
}

func (p provider) hasAllowList() bool { return p.allowedPaths != nil || p.allowedNames != nil }

// sourceOf returns the variable or the file that a placeholder reads.
func (p provider) sourceOf(found placeholder) (string, error) {
	switch {
	case p.class == variableClass && found.path != "":
		return "", errors.New("it takes only the name of a variable, with no path and no default")
	case p.class == variableClass:
		return found.key, nil
	case found.path == "":
		return "", errors.New("it needs a path and a key, as in ${NAME:PATH:KEY}")
	case p.class == fileClass:
		return filepath.Clean(found.path), nil
	case found.key != filepath.Base(found.key) || !filepath.IsLocal(found.key):
		return "", fmt.Errorf("its key must be the name of a file in the directory, not %q", found.key)
	}
	return filepath.Join(found.path, found.key), nil
}

// allows takes a path only if it lies under an allowed one both as it is written and once
// links are followed. So the answer says nothing of the files that lie outside.
func (p provider) allows(source string) bool {
	switch {
	case !p.hasAllowList():
		return true
	case p.allowedNames != nil:
		return p.allowedNames.MatchString(source)
	}
	within := func(root, path string) bool {
		below, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(below)
	}
	if !slices.ContainsFunc(p.allowedPaths, func(root string) bool { return within(root, source) }) {
		return false
	}
	target, err := filepath.EvalSymlinks(source)
	if err != nil {
		return true // reading it fails too, and says why
	}
	return slices.ContainsFunc(p.allowedPaths, func(root string) bool {
		root, err := filepath.EvalSymlinks(root)
		return err == nil && within(root, target)
	})
}

// read returns a key of a properties file, or else the whole file without the line end that editors add.
func (p provider) read(path, key string) (string, error) {
	// A pipe would hold up the broker for as long as nobody writes to it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%q is not a regular file", path)
	}
	text, err := textfile.Read(path)
	switch {
	case err != nil:
		return "", fmt.Errorf("its file cannot be read: %w", err)
	case p.class == directoryClass && !textfile.Valid(text):
		return "", fmt.Errorf("%q is not valid UTF-8", path)
	case p.class == directoryClass:
		return strings.TrimRight(text, "\n"), nil
	}
	syntaxOf := func(name string) properties.Syntax {
		if name == key {
			return properties.Secret
		}
		return properties.Unknown
	}
	var found *properties.Entry
	for entry := range properties.Entries(text, syntaxOf) {
		if entry.Key == key {
			found = &entry
		}
	}
	switch {
	case found == nil:
		return "", fmt.Errorf("%q does not set %q", path, key)
	case found.Severity >= properties.Ambiguous:
		return "", fmt.Errorf("in %s:%d, %s", path, found.Line, found.Problem)
	}
	return found.Value, nil
}
