package standin

import (
	"bytes"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
)

// lineFormat says how a line holds headers, a key and a value.
type lineFormat struct {
	hasKey, hasHeaders, lenient                          bool
	afterKey, afterHeaders, betweenHeaders, withinHeader []byte
	null                                                 []byte
}

func newLineFormat(pairs []string) (lineFormat, error) {
	properties, err := connect.ParsePairs("--reader-property", pairs)
	if err != nil {
		return lineFormat{}, err
	}
	r := newReader(properties)
	return lineFormat{
		hasKey: r.flag("parse.key", false), hasHeaders: r.flag("parse.headers", false), lenient: r.flag("ignore.error", false),
		afterKey: []byte(r.text("key.separator", "\t")), afterHeaders: []byte(r.text("headers.delimiter", "\t")),
		betweenHeaders: []byte(r.text("headers.separator", ",")), withinHeader: []byte(r.text("headers.key.separator", ":")),
		null: []byte(r.text("null.marker", "")),
	}, r.finish()
}

func (f lineFormat) parse(line []byte) (*kgo.Record, error) {
	var err error
	// take returns nil if the part is missing or marked null.
	take := func(from *[]byte, separator []byte) []byte {
		part, rest, found := bytes.Cut(*from, separator)
		if !found {
			if !f.lenient {
				err = fmt.Errorf("lacks the separator %q", separator)
			}
			return nil
		}
		*from = rest
		return f.orNull(part)
	}
	record := &kgo.Record{}
	if f.hasHeaders {
		if headers := take(&line, f.afterHeaders); len(headers) > 0 {
			for header := range bytes.SplitSeq(headers, f.betweenHeaders) {
				key := take(&header, f.withinHeader)
				if key == nil {
					key, header = header, nil
				}
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(key), Value: f.orNull(header)})
			}
		}
	}
	if f.hasKey {
		record.Key = take(&line, f.afterKey)
	}
	record.Value = f.orNull(line)
	return record, err
}

func (f lineFormat) orNull(part []byte) []byte {
	if len(f.null) > 0 && bytes.Equal(part, f.null) {
		return nil
	}
	return part
}
