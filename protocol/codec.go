package protocol

import "strconv"

// Codec is a compression algorithm, numbered as in a batch's attributes.
type Codec int8

// The codecs that Kafka defines.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

func (c Codec) known() bool { return Uncompressed <= c && c <= Zstd }

// String returns the name that a producer's compression.type gives the codec.
func (c Codec) String() string {
	if !c.known() {
		return "codec " + strconv.Itoa(int(c))
	}
	return codecNames[c]
}
