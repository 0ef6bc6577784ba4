// Package formattest fuzzes the codecs of a log's small files.
package formattest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/storage/internal/format"
)

// FuzzCodec demands that whatever decodes also encodes to a form that is stable.
// With a version, the input is a body that gets a valid checksum.
func FuzzCodec[T any](f *testing.F, version int16, seed T, decode func([]byte) (T, error), encode func(T) []byte) {
	f.Add(encode(seed))
	f.Add(encode(seed)[6:])
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, format.AddChecksum(version, data)} {
			if value, err := decode(file); err == nil {
				again, err := decode(encode(value))
				require.NoError(t, err)
				require.Equal(t, encode(value), encode(again))
			}
		}
	})
}
