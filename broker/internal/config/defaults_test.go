package config

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDefaultThatFollowsTheMachineIsTheOneDescribed(t *testing.T) {
	t.Parallel()
	const name = "replica.fetch.response.max.bytes"
	settings, _, err := Load(Sources{})
	require.NoError(t, err)
	entries := settings.WithDefaults(map[string]string{name: "2097152"}).Describe()
	entry := entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })]
	require.Equal(t, "2097152", *entry.Value)
	require.Equal(t, "2097152", *entry.Synonyms[0].Value)
}
