package web

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

const order = `{"id": 9007199254740993, "total": 12.50, "paid": true, "note": null, "version": "1.10", "big": "9007199254740993",
	"customer": {"name": "Zo\u00eb M", "a.b": 1}, "items": [{"sku": "x"}, {"sku": "y"}], "tags": ["new"], "at": "2026-03-01", "huge": 1e999999999}`

func filterMatches(t *testing.T, name, text string, record *decodedRecord) bool {
	q := &query{Values: url.Values{name: {text}}}
	filter := parseRecordFilter(q)
	require.NoError(t, q.err, text)
	return filter.matches(record)
}

func TestAFieldFilterComparesExactly(t *testing.T) {
	stored := &decodedRecord{Record: protocol.Record{Value: []byte("\uFEFF" + order)}}
	decoded := &decodedRecord{Record: protocol.Record{Value: []byte{0, 0, 0, 0, 1}}, decodedValue: decoding.Result{JSON: []byte(order)}}
	for want, conditions := range map[bool][]string{
		true: {
			"id=9007199254740993", "id>9007199254740992", "id != 9007199254740992", "total=12.5", "total == 1.25e1", "total<=12.5", "paid=true", "note=null", "note",
			"big=9007199254740993", "big>9007199254740992", "customer.name=Zoë M", `$.customer.name = "Zoë M"`, `.customer."a.b"=1`, `customer["a.b"]`,
			"items.sku=y", "items[1].sku=y", "items.0.sku=x", "tags=new", "at>=2026-02", "huge=1e999999999",
		},
		false: {
			"id=9007199254740992", "id<9007199254740993", `id="9007199254740993"`, "version=1.1", "missing", "missing!=1", "ID", "customer.name=zoë m",
			"items[0].sku=y", "items[2]", "items.-1", "paid>0", "total.cents", "at>5", "huge>1",
		},
	} {
		for _, condition := range conditions {
			require.Equal(t, want, filterMatches(t, "field", condition, stored), condition)
			require.Equal(t, want, filterMatches(t, "field", condition, decoded), condition)
		}
	}
}

func TestAFieldFilterThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"=1": "lacks a field's name", "a..b": "lacks a field's name", "a=": "no value", "a: 1": "needs one of", "a='x'": "single quotes",
		`a="x`: "one JSON string", `"a=1`: "not a JSON string", strings.Repeat("a.", 40) + "a": "deep",
	} {
		_, err := parseFieldCondition(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestKeyAndHeaderFiltersMatchWholeValues(t *testing.T) {
	record := &decodedRecord{
		Record:     protocol.Record{Key: []byte{0, 1}, Headers: []protocol.Header{{Key: []byte("trace"), Value: []byte("a=b")}, {Key: []byte("null")}}},
		decodedKey: decoding.Result{JSON: []byte(`"alice"`)},
	}
	for filter, want := range map[string]bool{
		"key alice": true, `key "alice"`: true, "key 0x0001": true, "key ali": false, "key Alice": false, "key 0001": false,
		"header trace": true, "header trace=a=b": true, "header trace=a": false, "header null": true, "header null=": false, "header a=b": false,
	} {
		name, text, _ := strings.Cut(filter, " ")
		require.Equal(t, want, filterMatches(t, name, text, record), filter)
	}
}

func FuzzFieldFilter(f *testing.F) {
	f.Add(`items[0]."sku">=1e3`, []byte(order))
	f.Add("a", []byte(strings.Repeat("[", 100)+strings.Repeat("]", 100)))
	f.Fuzz(func(t *testing.T, text string, value []byte) {
		if condition, err := parseFieldCondition(text); err == nil && condition.holdsIn(value) {
			require.True(t, fieldCondition{path: condition.path}.holdsIn(value), "a field that compares also exists")
		}
	})
}
