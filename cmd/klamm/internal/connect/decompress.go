package connect

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/protocol"
)

// Decompressor reads every batch that Kafka or Klamm may have stored. franz-go's
// own fails on some that Java's consumer reads, such as gzip with trailing bytes.
type Decompressor struct{}

// Decompress implements [kgo.Decompressor].
func (Decompressor) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	return protocol.Codec(codec).Decompress(compressed)
}
