package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// The reader of these pages has only a clone and Go.
func TestFromAClone(t *testing.T) {
	for _, page := range []string{"README.md", "docs/install.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			newReader(t, clone(t), "PIP_NO_INDEX=1", "PIP_FIND_LINKS="+wheels(t)).follow(page)
		})
	}
}

// The reader of these pages has installed the command, and begins in an empty directory.
func TestWithKlammInstalled(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"klamm", "kafka-configs"} { // the second is the container image's stand-in for Kafka's tool
		require.NoError(t, os.Symlink(rig.Binary(t), filepath.Join(bin, name)))
	}
	for _, name := range []string{
		"testing", "seeding", "docker", "cli", "registry", "configuration", "groups", "share-groups", "streams-groups",
		"console", "http", "http-reading", "http-writing", "http-access", "mirror", "backup",
	} {
		t.Run(name+".md", func(t *testing.T) {
			t.Parallel()
			newReader(t, t.TempDir(), "PATH="+bin+":"+pathWithoutKlamm(t)).follow("docs/" + name + ".md")
		})
	}
}

// clone copies the checkout with its uncommitted changes, and fetches the modules, which cannot be done from within the namespace.
func clone(t *testing.T) string {
	dir := t.TempDir()
	inCheckout(t, `go mod download && git ls-files -z --cached --others --exclude-standard |
		tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$1"`, dir)
	return dir
}

// wheels returns a directory that stands in for the package index.
func wheels(t *testing.T) string {
	const requirements = "examples/pytest/requirements.txt"
	return rig.Cached(t, "manual-wheels", inCheckout(t, `python3 --version && cat "$1"`, requirements), func(dir string) {
		inCheckout(t, `python3 -m pip download --quiet --requirement "$1" --dest "$2"`, requirements, dir)
	})
}

// pathWithoutKlamm leaves out any klamm that the developer has installed, so that a page must put its own on the path.
func pathWithoutKlamm(t *testing.T) string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "klamm")); err == nil {
			t.Logf("%s holds a klamm, and is left off the path", dir)
			continue
		}
		dirs = append(dirs, dir)
	}
	return strings.Join(dirs, ":")
}
