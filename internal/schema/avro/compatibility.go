package avro

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/schema"
)

const (
	maxReasons = 100
	// maxPairs bounds the memory of a comparison.
	maxPairs = 1 << 20
)

// promotions lists, for a reader's type, the other types that it can read.
var promotions = map[kind][]kind{
	int64s: {int32s}, float: {int32s, int64s}, double: {int32s, int64s, float}, binary: {text}, text: {binary},
}

// Incompatibilities follows the specification's rules of schema resolution, to the
// same verdict as Apache Avro's SchemaCompatibility. The reasons have Confluent's codes.
func (s *Schema) Incompatibilities(ctx context.Context, writer schema.Schema) ([]string, error) {
	other, ok := writer.(*Schema)
	if !ok {
		return []string{"the schemas are of different types"}, nil
	}
	c := comparison{ctx: ctx, found: map[pair][]mismatch{}}
	var reasons []string
	for _, m := range c.compare(s.root, other.root, 0) {
		reasons = append(reasons, fmt.Sprintf("{errorType:'%s', description:'%s (path '/%s')', additionalInfo:'%.300s'}",
			m.code, m.description, strings.TrimPrefix(m.path, "/"), m.detail))
	}
	return reasons, c.err
}

type pair struct{ reader, writer *node }

// mismatch is one reason. Its path is a JSON pointer into the reader.
type mismatch struct{ code, description, detail, path string }

type comparison struct {
	ctx context.Context
	// found has no mismatch for a pair that is still being compared, which ends a recursion.
	found map[pair][]mismatch
	err   error
}

func (c *comparison) compare(reader, writer *node, depth int) []mismatch {
	if found, seen := c.found[pair{reader, writer}]; seen || c.err != nil {
		return found
	}
	if c.err = c.ctx.Err(); len(c.found) > maxPairs || depth > 50*schema.MaxDepth {
		c.err = fmt.Errorf("the schemas are %w to compare", schema.ErrTooComplex)
	}
	c.found[pair{reader, writer}] = nil
	found := c.mismatches(reader, writer, depth+1)
	c.found[pair{reader, writer}] = found
	return found
}

func (c *comparison) mismatches(reader, writer *node, depth int) (found []mismatch) {
	switch {
	case writer.kind == union:
		for i, branch := range writer.branches {
			found = appendUnder(found, strconv.Itoa(i), c.compare(reader, branch, depth)...)
		}
		return found
	case reader.kind == union:
		if slices.ContainsFunc(reader.branches, func(branch *node) bool {
			return mayRead(branch, writer) && len(c.compare(branch, writer, depth)) == 0
		}) {
			return nil
		}
		return []mismatch{{code: "MISSING_UNION_BRANCH", description: "No branch of the reader union can read the writer type " + writer.tag(),
			detail: "reader union lacking writer type: " + strings.ToUpper(string(writer.kind))}}
	case slices.Contains(promotions[reader.kind], writer.kind):
		return nil
	case reader.kind != writer.kind:
		return []mismatch{{code: "TYPE_MISMATCH", description: fmt.Sprintf("The writer type %s cannot be read as %s", writer.kind, reader.kind),
			detail: fmt.Sprintf("reader type: %s not compatible with writer type: %s", strings.ToUpper(string(reader.kind)), strings.ToUpper(string(writer.kind)))}}
	case !mayRead(reader, writer):
		found = append(found, mismatch{"NAME_MISMATCH", "The name differs, and the reader has no alias for the old one", "expected: " + writer.fullName(), "/name"})
	}
	switch reader.kind {
	case array:
		return appendUnder(found, "items", c.compare(reader.element, writer.element, depth)...)
	case mapping:
		return appendUnder(found, "values", c.compare(reader.element, writer.element, depth)...)
	case record:
		return appendUnder(found, "fields", c.fields(reader, writer, depth)...)
	case enum:
		if missing := missingSymbols(reader, writer); len(missing) > 0 {
			return append(found, mismatch{"MISSING_ENUM_SYMBOLS", "The reader enum lacks symbols of the writer, and has no default", "[" + strings.Join(missing, ", ") + "]", "/symbols"})
		}
	case fixed:
		if reader.size != writer.size {
			return append(found, mismatch{"FIXED_SIZE_MISMATCH", "The size of the fixed type differs", fmt.Sprintf("expected: %d, found: %d", writer.size, reader.size), "/size"})
		}
	}
	return found
}

// mayRead judges by kinds and names alone.
func mayRead(reader, writer *node) bool {
	if reader.kind != writer.kind {
		return slices.Contains(promotions[reader.kind], writer.kind)
	}
	// An alias such as ".Old" is stored as "Old", which inside a namespace means another type. Java does not match it either.
	aliasHolds := writer.namespace != "" || reader.namespace == ""
	return reader.simple == writer.simple || aliasHolds && slices.Contains(reader.aliases, writer.name)
}

func (c *comparison) fields(reader, writer *node, depth int) (found []mismatch) {
	written := make(map[string]*field, len(writer.fields))
	for _, f := range writer.fields {
		written[f.name] = f
	}
	for i, f := range reader.fields {
		var sources []*field
		for _, name := range append([]string{f.name}, f.aliases...) {
			if source := written[name]; source != nil {
				sources = append(sources, source)
			}
		}
		switch at := strconv.Itoa(i); {
		case len(sources) == 1:
			found = appendUnder(found, at+"/type", c.compare(f.typ, sources[0].typ, depth)...)
		case len(sources) > 1:
			found = appendUnder(found, at, mismatch{code: "NAME_MISMATCH", detail: f.name,
				description: fmt.Sprintf("The name and the aliases of the field '%.200s' match several fields of the writer", f.name)})
		case !f.hasDefault:
			found = appendUnder(found, at, mismatch{code: "READER_FIELD_MISSING_DEFAULT_VALUE", detail: f.name,
				description: fmt.Sprintf("The field '%.200s' has no default, and the writer lacks it", f.name)})
		}
	}
	return found
}

func missingSymbols(reader, writer *node) []string {
	if reader.defaultSymbol != nil {
		return nil
	}
	known := slices.Sorted(slices.Values(reader.symbols))
	return slices.DeleteFunc(slices.Sorted(slices.Values(writer.symbols)), func(symbol string) bool {
		_, found := slices.BinarySearch(known, symbol)
		return found
	})
}

// appendUnder adds the mismatches of a part, which is one step further along the path.
func appendUnder(found []mismatch, step string, more ...mismatch) []mismatch {
	for _, m := range more[:min(len(more), max(maxReasons-len(found), 0))] {
		m.path = "/" + step + m.path
		found = append(found, m)
	}
	return found
}
