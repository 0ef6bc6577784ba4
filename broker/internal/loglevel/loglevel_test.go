package loglevel

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
)

func TestALoggerFollowsRootUnlessItHasALevelOfItsOwn(t *testing.T) {
	var log strings.Builder
	levels := New(zerolog.New(&log).Level(zerolog.InfoLevel))
	network := levels.Logger(Network).With().Str("made", "earlier").Logger()
	sampled := network.Sample(&zerolog.BasicSampler{N: 1})
	linesAtDebug := func() int {
		log.Reset()
		network.Debug().Send()
		sampled.Debug().Send()
		return strings.Count(log.String(), "\n")
	}
	require.Zero(t, linesAtDebug())
	require.NoError(t, levels.Alter(map[string]*string{Root: new("DEBUG")}, false))
	require.Equal(t, 2, linesAtDebug())
	require.NoError(t, levels.Alter(map[string]*string{Network: new("WARN")}, false))
	require.Zero(t, linesAtDebug())
	require.NoError(t, levels.Alter(map[string]*string{Network: nil}, false))
	require.Equal(t, 2, linesAtDebug())
}

func TestARefusedChangeChangesNothing(t *testing.T) {
	levels := New(zerolog.New(nil).Level(zerolog.InfoLevel))
	for _, level := range []string{"debug", "PANIC", "", "0", "-5"} {
		require.ErrorIs(t, levels.Alter(map[string]*string{Logs: new("ERROR"), Root: &level}, false), kerr.InvalidConfig)
	}
	require.NoError(t, levels.Alter(map[string]*string{Logs: new("ERROR")}, true))
	require.Equal(t, "INFO", levels.Level(Logs))
}
