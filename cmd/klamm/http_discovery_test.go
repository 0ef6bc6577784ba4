package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestHTTPCommandsFindTheBrokerByItsKafkaAddress(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.HTTP(), brokertest.Faults())
	require.Contains(t, s.run("doctor --json"), `"findings"`)
	require.NotEmpty(t, shell{t, "127.0.0.1:0," + s.address}.run("fault --json"))
	s.fails("", "doctor --http 127.0.0.1:0", "none of the others")
	newShell(t).fails("", "doctor", "runs without HTTP")
}
