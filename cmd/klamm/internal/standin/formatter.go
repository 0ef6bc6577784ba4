package standin

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// recordPrinter writes records as Kafka's default formatter does.
type recordPrinter struct {
	timestamp, partition, offset, headers, key, value bool
	betweenFields, betweenHeaders, afterRecord, null  string
	// escape is set for a terminal; a pipe gets the bytes as they are.
	escape bool
}

func newRecordPrinter(pairs []string, escape bool) (recordPrinter, error) {
	properties, err := connect.ParsePairs("--formatter-property", pairs)
	if err != nil {
		return recordPrinter{}, err
	}
	r := newReader(properties)
	return recordPrinter{
		timestamp: r.flag("print.timestamp", false), partition: r.flag("print.partition", false), offset: r.flag("print.offset", false),
		headers: r.flag("print.headers", false), key: r.flag("print.key", false), value: r.flag("print.value", true),
		betweenFields: r.text("key.separator", "\t"), betweenHeaders: r.text("headers.separator", ","),
		afterRecord: r.text("line.separator", "\n"), null: r.text("null.literal", "null"), escape: escape,
	}, r.finish()
}

func (p recordPrinter) print(out io.Writer, record *kgo.Record) error {
	var fields []string
	if p.timestamp {
		kind := "CreateTime"
		if record.Attrs.TimestampType() == 1 {
			kind = "LogAppendTime"
		}
		fields = append(fields, fmt.Sprintf("%s:%d", kind, record.Timestamp.UnixMilli()))
	}
	if p.partition {
		fields = append(fields, fmt.Sprint("Partition:", record.Partition))
	}
	if p.offset {
		fields = append(fields, fmt.Sprint("Offset:", record.Offset))
	}
	if p.headers {
		var headers []string
		for _, header := range record.Headers {
			headers = append(headers, p.text([]byte(header.Key))+":"+p.text(header.Value))
		}
		fields = append(fields, cmp.Or(strings.Join(headers, p.betweenHeaders), "NO_HEADERS"))
	}
	if p.key {
		fields = append(fields, p.text(record.Key))
	}
	if p.value {
		fields = append(fields, p.text(record.Value))
	}
	_, err := fmt.Fprint(out, strings.Join(fields, p.betweenFields), p.afterRecord)
	return err
}

func (p recordPrinter) text(data []byte) string {
	switch {
	case data == nil:
		return p.null
	case p.escape:
		return terminal.Escape(string(data))
	}
	return string(data)
}
