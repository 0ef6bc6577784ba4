package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Table lines cells up under headings.
type Table struct {
	rows  [][]string
	right []bool
}

// NewTable starts a table. A heading that begins with ">" heads a column of
// figures, which is aligned to the right.
func NewTable(headings ...string) *Table {
	t := &Table{rows: make([][]string, 1)}
	for _, heading := range headings {
		heading, right := strings.CutPrefix(heading, ">")
		t.rows[0], t.right = append(t.rows[0], heading), append(t.right, right)
	}
	return t
}

// Add appends a row, escaped. An empty cell shows as a dash, so that every row
// has the same fields for awk.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(Escape(fmt.Sprint(cell)), "-")
	}
	t.rows = append(t.rows, row)
}

// Print writes the table.
func (t *Table) Print(out io.Writer) error {
	widths := make([]int, len(t.right))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-Width(cell))
			if cells[i] = cell + padding; t.right[i] {
				cells[i] = padding + cell
			}
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// Width returns the columns that escaped text takes up.
func Width(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
