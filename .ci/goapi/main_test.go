package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var sample = map[string]string{
	"go.mod": "module example.com/m\ngo 1.26\n",
	"shop/shop.go": `package shop
import "example.com/m/internal/stock"
type Item = stock.Item
type Shelf[T any] struct{ Top T; count int }
func (s *Shelf[T]) Put(<-chan T) {}
type Buyer interface{ Pay() }
const Limit = 3
func Open() {}
`,
	"internal/stock/stock.go": `package stock
type Item struct{ Name string; Cost Price }
func (Item) Sell() {}
type Price struct{ Cents int }
func Count() {}
`,
}

func writeSample(t *testing.T, dir string, edit *strings.Replacer) {
	for name, text := range sample {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(edit.Replace(text)), 0o644))
	}
}

func TestOnlyChangesThatWouldBreakAProgramFail(t *testing.T) {
	for _, c := range []struct{ name, from, to, complaint string }{
		{"removed function", "func Open() {}", "", "Shop_Open: removed"},
		{"removed method of a generic type", "Put(", "put(", "Put: removed"},
		{"field behind an alias", "Name string", "Title string", "Name: removed"},
		{"method behind an alias", "Sell()", "Sell(int)", "Sell: changed"},
		{"field of a type that only a field leads to", "Cents int", "Cents string", "Cents: changed"},
		{"wider interface", "Pay()", "Pay(); Leave()", "Leave: added"},
		{"struct that cannot be compared any more", "Cents int", "Cents int; notes []string", "comparable"},
		{"constant", "Limit = 3", "Limit = 4", "Shop_Limit"},
		{"addition", "func Open() {}", "func Open() {}\nfunc Shut() {}", ""},
		{"unexported field", "count int", "size int64", ""},
		{"internal name out of reach", "func Count() {}", "", ""},
		{"renamed internal type", "Price", "Amount", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			baseline := filepath.Join(dir, "baseline")
			writeSample(t, dir, strings.NewReplacer())
			require.NoError(t, hold(dir, baseline, true))

			writeSample(t, dir, strings.NewReplacer(c.from, c.to))
			for _, renew := range []bool{true, false} {
				if err := hold(dir, baseline, renew); c.complaint == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.complaint)
				}
			}
		})
	}
}
