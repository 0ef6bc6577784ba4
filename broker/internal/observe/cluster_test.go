package observe

import (
	"bytes"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

func TestAPanicWhileAskingABrokerIsAGap(t *testing.T) {
	var log bytes.Buffer
	// It has no replicas to look at.
	o := &Observer{options: Options{NodeID: 1}, complaints: zerolog.New(&log)}
	gaps := o.askAll(t.Context(), map[int32]question{1: {}}).Survey.Gaps
	require.Equal(t, []string{"broker 1 did not answer: a bug in broker 1; its log has more"}, gaps)
	require.Contains(t, log.String(), "nil pointer")
}

func TestAnAnswerWithAnEmptySeriesIsRefused(t *testing.T) {
	for _, encoded := range []string{`{"Survey":{"Partitions":[{}]}}`, `{"Survey":{"Groups":[{"Commits":[{"Offset":[]}]}]}}`, `[`} {
		_, err := decodeAnswer([]byte(encoded))
		require.Error(t, err, encoded)
	}
}

func FuzzDecodeAnswer(f *testing.F) {
	f.Add([]byte(`{"Survey":{"Partitions":[{"HighWatermark":[{"Age":5,"Value":1},{"Value":3}],"LogStart":[{}]}]}}`))
	f.Add([]byte(`{"Survey":{"Groups":[{"Commits":[{"Offset":[{"Age":-1},{"Age":7}]}]}]}}`))
	f.Add([]byte(`{"Survey":{"Partitions":[{"HighWatermark":[{"":5,"":1},{"Value":3}],"LogStart":[{}]}]}}`))
	f.Add([]byte(`{"Survey":{"Groups":[{"Commits":[{"Offset":[{"Age":1},{"Value":9007199254740993}]}]}]}}`))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		a, _ := decodeAnswer(encoded)
		for s := range a.Survey.series() {
			require.Equal(t, s.Now(), s.At(s[len(s)-1].Age))
			s.Passed(s.At(Window))
		}
	})
}
