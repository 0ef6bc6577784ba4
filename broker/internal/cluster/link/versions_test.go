package link

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestGreetingAgreesOnTheHighestCommonVersion(t *testing.T) {
	versions := func(oldest, newest, cluster metadata.ClusterVersion) Versions {
		return Versions{metadata.VersionRange{Oldest: oldest, Newest: newest}, cluster}
	}
	for _, test := range []struct {
		first, second Versions
		agreed        metadata.ClusterVersion
		refusal       string
	}{
		{versions(2, 3, 2), versions(2, 5, 3), 3, ""},
		{versions(3, 4, 2), versions(3, 4, 2), 4, ""},
		{versions(2, 3, 3), versions(2, 5, 4), 0, "node 1 supports cluster versions up to 3, but the cluster is at version 4"},
		{versions(2, 3, 3), versions(4, 5, 1), 0, "node 1 supports cluster versions up to 3, and node 2 none below 4"},
	} {
		first, second := Identity{NodeID: 1}, Identity{NodeID: 2}
		for welcome, hello := range map[*Welcome]Hello{
			{From: first, Versions: test.first}:   {From: second, Versions: test.second},
			{From: second, Versions: test.second}: {From: first, Versions: test.first},
		} {
			welcome.agreeWith(hello)
			require.Equal(t, test.agreed, welcome.Agreed)
			require.Equal(t, test.refusal == "", welcome.Refusal == "")
			require.Contains(t, welcome.Refusal, test.refusal)
		}
	}
}

const firstReleaseAdvice = "node 1 runs the first release of Klamm, which cannot share a cluster with node 2's later one; stop every node"

func TestHelloOfTheFirstReleaseIsRefused(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	answered := make(chan error)
	go func() {
		_, err := Answer(far, func(Hello) Welcome { return Welcome{From: Identity{NodeID: 2}} })
		answered <- err
	}()
	require.NoError(t, writeFrame(near, map[string]any{"Version": 1, "From": Identity{NodeID: 1}, "ToNode": 2}))
	var welcome Welcome
	require.NoError(t, readFrame(near, maxGreetingBytes, &welcome))
	require.Contains(t, welcome.Refusal, firstReleaseAdvice)
	require.ErrorIs(t, <-answered, ErrIncompatible)
}

func TestRefusalByTheFirstReleaseIsExplained(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		var hello struct{ Version int }
		assert.NoError(t, readFrame(far, maxGreetingBytes, &hello))
		assert.NotEqual(t, 1, hello.Version, "the first release would let it in")
		assert.NoError(t, writeFrame(far, map[string]any{"From": Identity{NodeID: 1}, "Refusal": "node 2 speaks version 0 of the controller protocol"}))
	}()
	welcome, err := Greet(t.Context(), near, Hello{From: Identity{NodeID: 2}})
	require.NoError(t, err)
	require.Zero(t, welcome.Agreed)
	require.Contains(t, welcome.Refusal, firstReleaseAdvice)
}
