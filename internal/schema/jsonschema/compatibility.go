package jsonschema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/schema"
)

// finding is one incompatibility under Confluent's name for it, or a step of the path to those in inner.
type finding struct {
	step        string
	inner       []finding
	errorType   string
	description string
}

func found(errorType, description string) []finding {
	return []finding{{errorType: errorType, description: description}}
}

func at(step string, inner []finding) []finding {
	if len(inner) == 0 {
		return nil
	}
	return []finding{{step: step, inner: inner}}
}

// pair is a reader and a writer.
type pair [2]*shape

// comparison applies the rules of Confluent's default, strict policy.
type comparison struct {
	budget
	ctx    context.Context
	depth  int
	shapes map[*node]*shape
	// A pair is assumed to be compatible while it is being compared, which ends recursion.
	// If that proves wrong, so may be any verdict of compatible, and those are reached again.
	incompatible map[pair][]finding
	compatible   map[pair]bool
	assumed      map[pair]bool
	assumedWrong bool
}

func (p *parsed) Incompatibilities(ctx context.Context, writer schema.Schema) ([]string, error) {
	other, ok := writer.(*parsed)
	if !ok {
		return nil, errors.New("a JSON Schema can be compared only with another")
	}
	c := &comparison{budget: budget{steps: maxComparisonSteps}, ctx: ctx, shapes: map[*node]*shape{}, incompatible: map[pair][]finding{}}
	for {
		c.compatible, c.assumed, c.assumedWrong = map[pair]bool{}, map[pair]bool{}, false
		findings := c.nodes(p.root, other.root)
		if c.err != nil {
			return nil, c.err
		}
		if len(findings) > 0 || !c.assumedWrong {
			return appendReasons(nil, nil, findings), nil
		}
	}
}

func appendReasons(reasons, path []string, findings []finding) []string {
	for _, f := range findings {
		switch {
		case len(reasons) == maxReasons:
			return reasons
		case f.inner != nil:
			reasons = appendReasons(reasons, append(path, fmt.Sprintf("%.200s", f.step)), f.inner)
		default:
			// A property's name must not break the line or the quotes.
			quoted := strconv.Quote(fmt.Sprintf("At path '#/%.2000s', %s", strings.Join(path, "/"), f.description))
			reasons = append(reasons, fmt.Sprintf(`{errorType:"%s", description:%s}`, f.errorType, quoted))
		}
	}
	return reasons
}

func (c *comparison) nodes(reader, writer *node) []finding {
	return c.compare(c.shape(reader), c.shape(writer))
}

func (c *comparison) compare(reader, writer *shape) []finding {
	key := pair{reader, writer}
	if c.err = cmp.Or(c.err, c.ctx.Err()); c.depth >= maxRecursion && c.err == nil {
		c.err = tooComplex("subschemas may be compared %d deep", maxRecursion)
	}
	if !c.spend(1) {
		return nil
	}
	if findings := c.incompatible[key]; findings != nil {
		return findings
	}
	if finished, begun := c.compatible[key]; begun {
		if !finished {
			c.assumed[key] = true
		}
		return nil
	}
	c.spend(8) // For the memory that the verdict takes.
	c.compatible[key] = false
	c.depth++
	findings := c.shapesOfAnyKind(reader, writer)
	c.depth--
	if len(findings) == 0 {
		c.compatible[key] = true
		return nil
	}
	c.incompatible[key] = findings
	c.assumedWrong = c.assumedWrong || c.assumed[key]
	return findings
}

func (c *comparison) reads(reader, writer *shape) bool { return len(c.compare(reader, writer)) == 0 }

func (c *comparison) shapesOfAnyKind(reader, writer *shape) []finding {
	switch {
	case reader.kind == anything || writer.kind == nothing:
		return nil
	case reader.isCombined() && writer.isCombined():
		return c.combined(reader, writer)
	case reader.isUnion() || len(reader.parts) == 1:
		for _, part := range reader.parts {
			if c.reads(part, writer) {
				return nil
			}
		}
	case writer.kind == allOf || len(writer.parts) == 1:
		for _, part := range writer.parts {
			if c.reads(reader, part) {
				return nil
			}
		}
	case reader.kind == writer.kind, reader.kind == "number" && writer.kind == "integer":
		return c.sameKind(reader.kind, reader.node, writer.node)
	case reader.kind == "integer" && writer.kind == "number":
		return append(c.sameKind(reader.kind, reader.node, writer.node), found("TYPE_NARROWED", "the reader takes only integers, and the writer any number")...)
	}
	// Kafka Connect has written its decimals both as strings and as numbers.
	if isConnectBytes(reader.node) && isConnectBytes(writer.node) {
		return nil
	}
	return found("TYPE_CHANGED", fmt.Sprintf("the writer has %s and the reader has %s", writer.kind, reader.kind))
}

func isConnectBytes(n *node) bool {
	value, _ := n.keyword("connect.type")
	return value == "bytes"
}

func (c *comparison) combined(reader, writer *shape) []finding {
	readers, writers := len(reader.parts), len(writer.parts)
	widened := reader.kind == anyOf || writers == 1 && (readers == 1 || reader.kind == oneOf) || readers == 1 && writer.kind == allOf
	if reader.kind != writer.kind && !widened {
		return found("COMBINED_TYPE_CHANGED", fmt.Sprintf("the writer has %s and the reader has %s", writer.kind, reader.kind))
	}
	var findings []finding
	switch {
	case readers > writers && reader.kind == allOf:
		findings = found("PRODUCT_TYPE_EXTENDED", "the reader has more conditions than the writer")
	case readers < writers && writer.isUnion():
		findings = found("SUM_TYPE_NARROWED", "the reader has fewer alternatives than the writer")
	}
	if c.matchParts(reader.parts, writer.parts) < min(readers, writers) {
		findings = append(findings, found("COMBINED_TYPE_SUBSCHEMAS_CHANGED", "not every subschema of the writer has one of its own in the reader that reads it")...)
	}
	return findings
}

// matchParts counts the most writers that can each have a reader of their own, by augmenting paths.
// A search starts where the last one ended, so parts that kept their order are compared only once.
func (c *comparison) matchParts(readers, writers []*shape) int {
	partner := make([]*shape, len(readers))
	triedIn := make([]int, len(readers))
	round, start, matched := 0, 0, 0
	var place func(writer *shape) bool
	place = func(writer *shape) bool {
		for _, displace := range []bool{false, true} {
			for j := 0; j < len(readers) && c.spend(1); j++ {
				i := (start + j) % len(readers)
				if triedIn[i] == round || (partner[i] != nil) != displace || !c.reads(readers[i], writer) {
					continue
				}
				if triedIn[i] = round; !displace || place(partner[i]) {
					partner[i], start = writer, i+1
					return true
				}
			}
		}
		return false
	}
	for _, writer := range writers {
		if round++; place(writer) {
			matched++
		}
	}
	return matched
}
