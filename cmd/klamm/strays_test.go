package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker"
)

func TestStraysShowInTheDoctorAndAreRemovedThroughAnyBroker(t *testing.T) {
	t.Parallel()
	config := broker.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Brokers: 2}
	running, err := broker.Start(t.Context(), config)
	require.NoError(t, err)
	dirs := running.DataDirs()
	require.NoError(t, running.Close())
	moved, damaged := filepath.Join(dirs[1], "a+b-0.01-stray"), filepath.Join(dirs[0], "orders-0.02-damaged-stray")
	for _, dir := range []string{moved, damaged} {
		require.NoError(t, os.Mkdir(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "0.log"), []byte("12345"), 0o644))
	}
	running, err = broker.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	strays := func(args ...string) (string, error) {
		return runFileTool(append(append([]string{"strays"}, args...), "--http", running.HTTPAddr())...)
	}

	printed, _, status := doctor(t, "--http", running.HTTPAddr())
	require.Equal(t, 1, status)
	require.Contains(t, printed, "stray-logs")
	out, err := strays("list")
	require.NoError(t, err)
	require.Equal(t, "BROKER  REASON      BYTES  PATH\n     1  damaged         5  "+damaged+"\n     2  unassigned      5  "+moved+"\n", out)

	_, err = strays("remove")
	require.ErrorContains(t, err, "give the paths to delete")
	_, err = strays("remove", moved, dirs[0])
	require.ErrorContains(t, err, "there is no stray")
	_, err = strays("remove", "--damaged")
	require.NoError(t, err)
	require.NoDirExists(t, damaged)
	require.DirExists(t, moved)

	out, err = strays("remove", filepath.Base(moved)+"/")
	require.NoError(t, err)
	require.Equal(t, "removed "+moved+" from broker 2\n", out)
	require.NoDirExists(t, moved)
	_, _, status = doctor(t, "--http", running.HTTPAddr())
	require.Zero(t, status)
}
