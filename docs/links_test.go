// Package docs_test checks the links in the repository's Markdown files.
package docs_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestEveryRelativeLinkResolves(t *testing.T) {
	assert.Empty(t, brokenLinks(t, os.DirFS("..")))
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	root := os.DirFS("..")
	links := readPage(t, root, "README.md").links
	pages, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	assert.Subset(t, links, pages)
}

func TestBrokenLinksAreFound(t *testing.T) {
	root := fstest.MapFS{
		"a.md": {Data: []byte("[1](d/b.md#the-jvms-logdirs) [2](d/b.md#twice-1) [3](https://example.com/x.md) [4](d) `[5](code.md)`\n\n" +
			"| A |\n|---|\n| [6](d/b.md#twice-2) |\n\n![7](gone.png) [8](#twice)\n")},
		"d/b.md": {Data: []byte("# The JVM's `log.dirs`\n## Twice\n## Twice\n[9](../a.md) [10](a.md)\n")},
	}
	assert.Equal(t, []string{"a.md: d/b.md#twice-2", "a.md: gone.png", "a.md: #twice", "d/b.md: a.md"}, brokenLinks(t, root))
}

func brokenLinks(t *testing.T, root fs.FS) (broken []string) {
	var names []string
	pages := map[string]page{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			names = append(names, name)
			pages[name] = readPage(t, root, name)
		}
		return nil
	}))
	require.NotEmpty(t, names)
	for _, name := range names {
		for _, link := range pages[name].links {
			address, err := url.Parse(link)
			require.NoError(t, err, name)
			if address.IsAbs() {
				continue
			}
			target := name
			if address.Path != "" {
				target = path.Join(path.Dir(name), address.Path)
			}
			if _, err := fs.Stat(root, target); err != nil || address.Fragment != "" && !pages[target].anchors[address.Fragment] {
				broken = append(broken, name+": "+link)
			}
		}
	}
	return broken
}

type page struct {
	links   []string
	anchors map[string]bool
}

func readPage(t *testing.T, root fs.FS, name string) page {
	source, err := fs.ReadFile(root, name)
	require.NoError(t, err)
	p := page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			first := anchorOf(plainText(node, source))
			anchor := first
			for n := 1; p.anchors[anchor]; n++ {
				anchor = fmt.Sprintf("%s-%d", first, n)
			}
			p.anchors[anchor] = true
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func plainText(node ast.Node, source []byte) []byte {
	if leaf, ok := node.(*ast.Text); ok {
		return leaf.Value(source)
	}
	var all []byte
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all = append(all, plainText(child, source)...)
	}
	return all
}

// anchorOf follows GitHub's rule. Goldmark's own differs for underscores and letters outside ASCII.
func anchorOf(heading []byte) string {
	return string(bytes.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading))
}
