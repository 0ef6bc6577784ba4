package protobuf

import "strings"

// writer lays out indented text.
type writer struct {
	out     strings.Builder
	depth   int
	midLine bool
	// separate asks for a line break before whatever is written next.
	separate bool
}

func (w *writer) write(parts ...string) {
	if w.separate {
		w.out.WriteByte('\n')
		w.separate, w.midLine = false, false
	}
	for i := 0; i < w.depth && !w.midLine; i++ {
		w.out.WriteString("  ")
	}
	w.midLine = true
	for _, part := range parts {
		w.out.WriteString(part)
	}
}

// line writes the rest of a line.
func (w *writer) line(parts ...string) {
	w.write(parts...)
	w.out.WriteByte('\n')
	w.midLine = false
}

// section sets what follows apart, if anything does follow.
func (w *writer) section() { w.separate = true }

// block writes a body in braces, which stay on one line if it is empty.
func (w *writer) block(body func()) {
	w.write(" {")
	w.depth++
	w.section()
	body()
	w.separate = false
	w.depth--
	w.write("}")
}

// items writes a comma-separated list in brackets, one item on each line.
func (w *writer) items(opening, closing string, count int, item func(int)) {
	w.line(opening)
	w.depth++
	for i := range count {
		item(i)
		if i < count-1 {
			w.write(",")
		}
		w.line()
	}
	w.depth--
	w.write(closing)
}

// list is like items, but keeps a lone item on the same line.
func (w *writer) list(count int, item func(int)) {
	if count != 1 {
		w.items("[", "]", count, item)
		return
	}
	w.write("[")
	item(0)
	w.write("]")
}

func (w *writer) option(o option, separator string) {
	w.write(o.name, separator)
	w.value(o.value)
}

func (w *writer) value(v value) {
	switch v := v.(type) {
	case scalar:
		w.write(string(v))
	case list:
		w.items("[", "]", len(v), func(i int) { w.value(v[i]) })
	case literal:
		w.items("{", "}", len(v), func(i int) { w.option(v[i], ": ") })
	}
}
