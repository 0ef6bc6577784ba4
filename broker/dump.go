package broker

import (
	"io"

	"github.com/klamm/klamm/storage/inspect"
)

// Dump says what to print of one file in a partition's directory.
type Dump struct {
	// Path names a segment, an index, a producer snapshot or a checkpoint, of
	// Klamm's or of Kafka's. A broker may be running on it.
	Path string
	// HeadersOnly leaves out a segment's records.
	HeadersOnly bool
}

// Print writes the file as text that is safe for a terminal. It prints all that it
// can of a damaged file, and then returns an error.
func (d Dump) Print(out io.Writer) error {
	return inspect.Dump(out, d.Path, inspect.DumpOptions{HeadersOnly: d.HeadersOnly})
}
