package seed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/internal/textfile"
)

const (
	// maxFileBytes bounds a seed file, also with its aliases written out.
	maxFileBytes = 32 << 20
	// maxRecordsBytes bounds a file of JSON lines.
	maxRecordsBytes = 256 << 20
)

// place is a line of a file.
type place struct {
	path string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.path, p.line) }

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// reader takes values from YAML's nodes as they were typed, and never as YAML would resolve
// them. A method that meets a mistake notes it and returns a zero value, as it does for a nil node.
type reader struct {
	path string
	mistakes
	// sizes holds the written-out size of each anchored node.
	sizes map[*yaml.Node]int
	// bangs holds the line and column of each !, since the library drops a lone one before a value without a trace.
	bangs map[[2]int]bool
}

func (r *reader) at(node *yaml.Node) place { return place{r.path, node.Line} }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.add(r.at(node).errorf(format, args...))
}

var (
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// parse returns the file's one document, with aliases replaced by what they stand for.
func (r *reader) parse(text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s declares nothing", r.path)
		case errors.Is(err, io.EOF):
			r.sizes, r.bangs = map[*yaml.Node]int{}, findBangs(text)
			r.resolve(root)
			return root, r.err()
		case err != nil:
			return nil, r.explain(text, err)
		case isBlank(document.Content[0]):
		case root != nil:
			return nil, r.at(&document).errorf("a second document begins here; a seed file has one")
		default:
			root = document.Content[0]
		}
	}
}

func findBangs(text string) map[[2]int]bool {
	bangs, line, column := map[[2]int]bool{}, 1, 0
	for _, character := range text {
		switch column++; character {
		case '\n':
			line, column = line+1, 0
		case '!':
			bangs[[2]int{line, column}] = true
		}
	}
	return bangs
}

// explain words a syntax error. It repeats no text of the file, which might be a password.
func (r *reader) explain(text string, err error) error {
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s is not YAML: %w", r.path, err)
	}
	if anchor := unknownAnchor.FindStringSubmatch(parts[2]); anchor != nil {
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		return place{r.path, 1 + strings.Count(before, "\n")}.errorf("an alias has no anchor; put text that begins with * in quotes")
	}
	// The library leaves out the number of the first line, and may name the line before a tab.
	line, _ := strconv.Atoi(parts[1])
	line = max(line, 1)
	lines := strings.Split(text, "\n")
	for at := line; at <= min(line+1, len(lines)); at++ {
		if strings.HasPrefix(strings.TrimLeft(lines[at-1], " "), "\t") {
			return place{r.path, at}.errorf("the line is indented with a tab; YAML takes only spaces")
		}
	}
	if parts[1] == "" && strings.Contains(parts[2], "control characters") {
		return fmt.Errorf("%s is not YAML: %s", r.path, parts[2])
	}
	return place{r.path, line}.errorf("this is not YAML, here or just below: %s", parts[2])
}

// resolve checks what holds for every node, and returns its size with aliases written out.
func (r *reader) resolve(node *yaml.Node) (size int) {
	switch {
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str", node.Style == 0 && node.Kind == yaml.ScalarNode && r.bangs[[2]int{node.Line, node.Column}]:
		r.fail(node, "a seed file takes no tags; put text that begins with ! in quotes")
	case !textfile.Valid(node.Value):
		r.fail(node, "there are bytes that are not UTF-8, or U+FFFD in their place; save the file as UTF-8")
	}
	size = 1 + len(node.Value)
	for i, child := range node.Content {
		if child.Kind != yaml.AliasNode {
			size += r.resolve(child)
		} else if known, complete := r.sizes[child.Alias]; complete {
			node.Content[i], size = child.Alias, size+known
		} else {
			r.fail(child, "an alias stands inside what it refers to")
		}
		if size > maxFileBytes {
			r.fail(child, "with its aliases written out, the file exceeds %d bytes", maxFileBytes)
			size = 0
			break
		}
	}
	if node.Anchor != "" {
		r.sizes[node] = size
	}
	return size
}

func isNull(node *yaml.Node) bool  { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
func isBlank(node *yaml.Node) bool { return isNull(node) && node.Value == "" }

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own, and then those that << merges in and it does not override.
func (r *reader) entries(node *yaml.Node, what string) (entries []entry) {
	if node == nil || isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node, "%s must have the form KEY: VALUE, with a space after the colon", what)
		return nil
	}
	var merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "a key in %s is not text", what)
		case repeated:
			r.fail(key, "%.100q is given twice; it is on line %d too", key.Value, first)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, r.entries(item, "what << merges")...)
			}
		case key.Tag == "!!merge":
			merged = r.entries(value, "what << merges")
		default:
			entries = append(entries, entry{key, value})
		}
		lines[key.Value] = key.Line
	}
	for _, e := range merged {
		if _, overridden := lines[e.key.Value]; !overridden {
			entries, lines[e.key.Value] = append(entries, e), e.key.Line
		}
	}
	return entries
}

// fields are those of one mapping, by key.
type fields map[string]*yaml.Node

func (r *reader) fields(node *yaml.Node, what string, known ...string) fields {
	found := fields{}
	for _, e := range r.entries(node, what) {
		switch {
		case slices.Contains(known, e.key.Value):
			found[e.key.Value] = e.value
		case slices.Contains(known, "password") && (isBlank(e.value) || node.Style&yaml.FlowStyle != 0):
			// It may be the rest of a password, after a comma or a colon.
			r.fail(e.key, "%s has an unknown key; it takes %s", what, strings.Join(known, ", "))
		default:
			r.fail(e.key, "%s has the unknown key %.100q; it takes %s", what, e.key.Value, strings.Join(known, ", "))
		}
	}
	return found
}

func (r *reader) list(node *yaml.Node, what string) []*yaml.Node {
	if node == nil || isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.fail(node, "%s must be a list, with \"- \" before each entry", what)
		return nil
	}
	return node.Content
}

// oneOrMore takes a single value for a list of one.
func oneOrMore(node *yaml.Node) []*yaml.Node {
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}

func (r *reader) text(node *yaml.Node, what string) string {
	switch {
	case node == nil:
	case node.Kind != yaml.ScalarNode:
		r.fail(node, "%s must be text; put text that begins with [ or {, or has \": \" in it, in quotes", what)
	case isNull(node):
		r.fail(node, "%s has no value; give it one, in quotes if YAML would take it for null or a comment", what)
	default:
		return node.Value
	}
	return ""
}

// required is text for a field that an entry cannot do without.
func (r *reader) required(in *yaml.Node, f fields, key, what string) string {
	before := len(r.mistakes)
	text := r.text(f[key], key)
	if text == "" && len(r.mistakes) == before && (in.Kind == yaml.MappingNode || isNull(in)) {
		r.fail(in, "%s needs a %s", what, key)
	}
	return text
}

// number takes only plain decimals, since YAML's versions disagree on 010 and 1e3.
func (r *reader) number(node *yaml.Node, what string, least, most int64) int64 {
	if node == nil {
		return 0
	}
	number, err := strconv.ParseInt(node.Value, 10, 64)
	if err != nil || strconv.FormatInt(number, 10) != node.Value || number < least || number > most {
		r.fail(node, "%s must be a whole number from %d to %d, in digits with no leading zero, not %.40q", what, least, most, node.Value)
		return 0
	}
	return number
}

// choice returns one of some words, whatever its case, and with or without underscores and hyphens.
func choice[Word fmt.Stringer](r *reader, node *yaml.Node, what string, fallback Word, words ...Word) Word {
	if node == nil {
		return fallback
	}
	bare := strings.NewReplacer("_", "", "-", "").Replace
	var names []string
	for _, word := range words {
		if strings.EqualFold(bare(word.String()), bare(node.Value)) {
			return word
		}
		names = append(names, strings.ToLower(word.String()))
	}
	r.fail(node, "%s must be one of %s, not %.40q", what, strings.Join(names, ", "), node.Value)
	return fallback
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// json writes a node as JSON, with keys in their order and numbers digit for digit.
func (r *reader) json(out *bytes.Buffer, node *yaml.Node) {
	switch {
	case node.Kind == yaml.MappingNode:
		out.WriteByte('{')
		for i, e := range r.entries(node, "an object") {
			if i > 0 {
				out.WriteByte(',')
			}
			quote(out, e.key.Value)
			out.WriteByte(':')
			r.json(out, e.value)
		}
		out.WriteByte('}')
	case node.Kind == yaml.SequenceNode:
		out.WriteByte('[')
		for i, item := range node.Content {
			if i > 0 {
				out.WriteByte(',')
			}
			r.json(out, item)
		}
		out.WriteByte(']')
	case node.Style != 0:
		quote(out, node.Value)
	case isBlank(node):
		r.fail(node, "a value is missing; write null, or put text that has a comma or a # in quotes")
	case node.Value == "null", node.Value == "~":
		out.WriteString("null")
	case node.Tag == "!!bool":
		out.WriteString(strings.ToLower(node.Value))
	case jsonNumber.MatchString(node.Value):
		out.WriteString(node.Value)
	case node.Tag == "!!int", node.Tag == "!!float", isNull(node):
		r.fail(node, "%.40s can be read in more than one way; put it in quotes for text, or write it as JSON does", node.Value)
	default:
		quote(out, node.Value)
	}
}

func quote(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always goes into a buffer
	out.Truncate(out.Len() - len("\n"))
}
