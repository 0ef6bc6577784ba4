package web

import (
	"bytes"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

func TestAPanicInATailEndsOnlyThatTail(t *testing.T) {
	var log bytes.Buffer
	// With no node to work through, the first fetch panics.
	broken := &tail{reading: &reading{visit: &visit{Context: t.Context(), server: &Server{complaints: zerolog.New(&log)}}}}
	require.ErrorContains(t, broken.follow(1, positions{0: 0}), "a bug in the broker")
	require.Contains(t, log.String(), "nil pointer")
}
