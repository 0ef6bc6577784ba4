package epochs

import (
	"testing"

	"github.com/klamm/klamm/storage/internal/format/formattest"
)

func FuzzEpochs(f *testing.F) {
	formattest.FuzzCodec(f, 0, History{{0, 0}, {4, 17}}, Decode, History.Encode)
}
