package reference

import (
	"fmt"
	"slices"
	"strings"
)

// tree is a decoded message, or a structure inside one, without the fields that
// hold their default. Its text is
//
//	Name=value List[Name=value | Name=value]
type tree []field

// field holds either a value or the items of a list. A nested structure is a
// list of one.
type field struct {
	name  string
	value string
	items []tree
}

// absent stands for the value of a field that a tree leaves out.
const absent = "(default)"

func (t tree) String() string {
	words := make([]string, len(t))
	for i, f := range t {
		if f.items == nil {
			words[i] = f.name + "=" + f.value
		} else {
			words[i] = f.name + f.text()
		}
	}
	return strings.Join(words, " ")
}

func (f field) text() string {
	if f.name == "" {
		return absent
	}
	if f.items == nil {
		return f.value
	}
	items := make([]string, len(f.items))
	for i, item := range f.items {
		items[i] = item.String()
	}
	return "[" + strings.Join(items, " | ") + "]"
}

// get returns the named field, or the zero field.
func (t tree) get(name string) field {
	if i := t.index(name); i >= 0 {
		return t[i]
	}
	return field{}
}

func (t tree) index(name string) int {
	return slices.IndexFunc(t, func(f field) bool { return f.name == name })
}

// contains reports whether any field, at any depth, passes the test.
func (t tree) contains(test func(field) bool) bool {
	return slices.ContainsFunc(t, func(f field) bool {
		return test(f) || slices.ContainsFunc(f.items, func(item tree) bool { return item.contains(test) })
	})
}

// holds reports whether the tree meets a condition of a script: Name=value if
// some field has the value, Name if there is such a field, and either's
// opposite after a "!".
func (t tree) holds(condition string) bool {
	condition, negated := strings.CutPrefix(condition, "!")
	name, value, hasValue := strings.Cut(condition, "=")
	return negated != t.contains(func(f field) bool { return f.name == name && (!hasValue || f.value == value) })
}

// without returns the tree less every field of a name, at any depth.
func (t tree) without(name string) (kept tree) {
	for _, f := range t {
		if f.name == name {
			continue
		}
		f.items = slices.Clone(f.items)
		for i, item := range f.items {
			f.items[i] = item.without(name)
		}
		kept = append(kept, f)
	}
	return kept
}

func parseTree(text string) (tree, error) {
	parsed, rest, err := parseFields(text)
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q", rest)
	}
	return parsed, err
}

// parseFields reads up to the end of the text or of a list's item.
func parseFields(text string) (parsed tree, rest string, err error) {
	for {
		text = strings.TrimLeft(text, " ")
		if text == "" || text[0] == '|' || text[0] == ']' {
			return parsed, text, nil
		}
		end := strings.IndexAny(text, "=[")
		if end <= 0 {
			return nil, "", fmt.Errorf("%q does not start with a field", text)
		}
		next := field{name: text[:end]}
		if text = text[end:]; text[0] == '=' {
			end = wordEnd(text, " ]")
			next.value, text = text[1:end], text[end:]
		} else if next.items, text, err = parseItems(text); err != nil {
			return nil, "", err
		}
		parsed = append(parsed, next)
	}
}

func parseItems(text string) (items []tree, rest string, err error) {
	for text[0] != ']' {
		var item tree
		if item, text, err = parseFields(text[1:]); err != nil {
			return nil, "", err
		}
		if text == "" {
			return nil, "", fmt.Errorf("the list that holds %q is not closed", item)
		}
		items = append(items, item)
	}
	return items, text[1:], nil
}

// contrast is a field in which two trees differ.
type contrast struct {
	path      string // such as Topics.Partitions.ErrorCode
	want, got string
	// within is the structure of the wanted tree that holds the field.
	within tree
}

// compare returns the fields in which got differs from want.
func compare(path string, want, got tree) (found []contrast) {
	for _, w := range want {
		g := got.get(w.name)
		if len(w.items) == 0 || len(w.items) != len(g.items) {
			if w.text() != g.text() {
				found = append(found, contrast{path + w.name, w.text(), g.text(), want})
			}
			continue
		}
		for i := range w.items {
			found = append(found, compare(path+w.name+".", w.items[i], g.items[i])...)
		}
	}
	for _, g := range got {
		if want.index(g.name) < 0 {
			found = append(found, contrast{path + g.name, absent, g.text(), want})
		}
	}
	return found
}
