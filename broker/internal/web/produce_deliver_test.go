package web

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWriteInDoubtIsExplainedInPlainWords(t *testing.T) {
	lost := fmt.Errorf("asking broker 2: %w", &net.OpError{Op: "read", Net: "tcp", Err: errors.New("connection reset by peer")})
	result, err := (&partitionWrite{inDoubt: true}).explain(0, lost)
	require.Equal(t, outcomeUnknown, result)
	require.EqualError(t, err, "the record may or may not have been stored: asking broker 2: the connection was lost")
}
