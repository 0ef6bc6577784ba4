package registryclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Pretty indents a schema that is JSON, and ends any with one line feed.
func Pretty(text string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	return strings.TrimSpace(text) + "\n"
}

// Diff returns a unified diff of two schemas, followed by those of their imports, or
// nothing if they are the same. It compares the texts that a registry would store, so a file's layout does not count.
func Diff(from, to *Document) (string, error) {
	pairs := map[string][2]*Document{"": {from, to}}
	for side, d := range []*Document{from, to} {
		for _, imported := range d.allImports() {
			pair := pairs[imported.name]
			pair[side] = imported.Document
			pairs[imported.name] = pair
		}
	}
	var diff strings.Builder
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		var labels, texts [2]string
		for side, d := range pairs[name] {
			if d == nil {
				continue
			}
			parsed, err := d.parse()
			if err != nil {
				return "", fmt.Errorf("%s: %w", d.Origin, err)
			}
			labels[side], texts[side] = d.Origin, Pretty(parsed.Canonical())
		}
		diff.WriteString(udiff.Unified(cmp.Or(labels[0], "/dev/null"), cmp.Or(labels[1], "/dev/null"), texts[0], texts[1]))
	}
	return diff.String(), nil
}
