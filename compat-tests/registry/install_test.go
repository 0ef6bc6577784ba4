package registry

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func python(t *testing.T) string { return rig.Python(t, "python/requirements.txt") }

func installPython(t *testing.T) driver {
	return program(exec.Command(python(t), "-B", "python/serdes.py"))
}

func installNode(script string) func(*testing.T) driver {
	return func(t *testing.T) driver { return program(rig.NodeJS(t, "node/package.json", "node/"+script)) }
}

// program returns a driver for one job, which a command reads as JSON.
func program(cmd *exec.Cmd) driver {
	return func(t *testing.T, j job) (results []record) {
		input, err := json.Marshal(j)
		require.NoError(t, err)
		cmd.Stdin = bytes.NewReader(input)
		require.NoError(t, json.Unmarshal([]byte(rig.Run(t, cmd)), &results))
		return results
	}
}
