package jsonschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// orNone lets a type without keywords be compared like one with.
func orNone[R any](rules *R) *R { return cmp.Or(rules, new(R)) }

func (c *comparison) sameKind(k kind, reader, writer *node) []finding {
	switch k {
	case "string":
		return compareStrings(orNone(reader.strings), orNone(writer.strings))
	case "number", "integer":
		return compareNumbers(orNone(reader.numbers), orNone(writer.numbers))
	case "array":
		return c.arrays(orNone(reader.arrays), orNone(writer.arrays))
	case "object":
		return c.objects(orNone(reader.objects), orNone(writer.objects))
	case "const":
		if !c.includes(reader.constant, writer.constant) {
			return at("const", found("ENUM_ARRAY_CHANGED", "the reader's value is not the writer's"))
		}
	case "enum":
		if !c.includes(reader.enum, writer.enum) {
			errorType := "ENUM_ARRAY_CHANGED"
			if c.includes(writer.enum, reader.enum) {
				errorType = "ENUM_ARRAY_NARROWED"
			}
			return at("enum", found(errorType, "the reader lacks some of the writer's values"))
		}
	case "not":
		if len(c.nodes(writer.not, reader.not)) > 0 {
			return at("not", found("NOT_TYPE_EXTENDED", "the reader rules out more than the writer"))
		}
	}
	return nil
}

func (c *comparison) includes(whole, part set) bool {
	for member := range part {
		if !c.spend(1+len(member)/256) || !whole[member] {
			return false
		}
	}
	return true
}

func setOf(names []string) set {
	members := make(set, len(names))
	for _, name := range names {
		members[name] = true
	}
	return members
}

const onlyReader = "the reader has this keyword and the writer does not"

func compareBounds(minKeyword, maxKeyword string, reader, writer bounds) []finding {
	one := func(keyword, change string, tighter int, reader, writer *decimal) []finding {
		switch {
		case reader == nil:
		case writer == nil:
			return at(keyword, found(upperSnake(keyword)+"_ADDED", onlyReader))
		case reader.compare(*writer) == tighter:
			return at(keyword, found(upperSnake(keyword)+change, fmt.Sprintf("the writer has %s and the reader has %s", writer.text, reader.text)))
		}
		return nil
	}
	return append(one(maxKeyword, "_DECREASED", -1, reader.max, writer.max), one(minKeyword, "_INCREASED", 1, reader.min, writer.min)...)
}

// upperSnake turns a keyword of one or two words, such as maxItems, into MAX_ITEMS.
func upperSnake(keyword string) string {
	if i := strings.IndexFunc(keyword, unicode.IsUpper); i > 0 {
		keyword = keyword[:i] + "_" + keyword[i:]
	}
	return strings.ToUpper(keyword)
}

func compareStrings(reader, writer *stringRules) []finding {
	findings := compareBounds("minLength", "maxLength", reader.length, writer.length)
	switch {
	case reader.pattern == nil:
	case writer.pattern == nil:
		return append(findings, at("pattern", found("PATTERN_ADDED", onlyReader))...)
	case reader.pattern.text != writer.pattern.text:
		return append(findings, at("pattern", found("PATTERN_CHANGED", "the reader's pattern is not the writer's"))...)
	}
	return findings
}

func compareNumbers(reader, writer *numberRules) []finding {
	return slices.Concat(
		compareBounds("minimum", "maximum", reader.inclusive, writer.inclusive),
		compareBounds("exclusiveMinimum", "exclusiveMaximum", reader.exclusive, writer.exclusive),
		at("multipleOf", compareDivisors(reader.multipleOf, writer.multipleOf)))
}

func compareDivisors(reader, writer *decimal) []finding {
	errorType := "MULTIPLE_OF_CHANGED"
	switch {
	case reader == nil:
		return nil
	case writer == nil:
		return found("MULTIPLE_OF_ADDED", onlyReader)
	case writer.isMultipleOf(*reader):
		return nil
	case reader.isMultipleOf(*writer):
		errorType = "MULTIPLE_OF_EXPANDED"
	}
	return found(errorType, fmt.Sprintf("the writer's %s is not a multiple of the reader's %s", writer.text, reader.text))
}
