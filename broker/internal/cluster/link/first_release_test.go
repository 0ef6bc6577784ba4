package link

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallerNamesANodeOfTheFirstRelease(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		assert.NoError(t, readFrame(far, maxGreetingBytes, new(Hello)))
		assert.NoError(t, writeFrame(far, map[string]any{"From": Identity{NodeID: 7}, "Refusal": "another version"}))
	}()
	welcome, err := Greet(t.Context(), near, Hello{})
	require.NoError(t, err)
	require.Contains(t, welcome.Refusal, "node 7 runs Klamm's first release")
}

func TestCallerOfTheFirstReleaseIsToldTheUpgradeStep(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		_, err := Answer(far, func(Hello) Welcome { return Welcome{} })
		assert.Error(t, err)
		assert.NoError(t, far.Close())
	}()
	require.NoError(t, writeFrame(near, map[string]any{"Version": 1, "From": Identity{NodeID: 7}}))
	var welcome Welcome
	require.NoError(t, readFrame(near, maxGreetingBytes, &welcome))
	require.Contains(t, welcome.Refusal, "node 7 runs Klamm's first release")
	require.Contains(t, welcome.Refusal, "stop every node")
	require.Error(t, readFrame(near, maxGreetingBytes, &welcome))
}
