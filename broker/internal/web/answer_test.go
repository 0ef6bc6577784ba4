package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFailuresAreNotToldInGosWords(t *testing.T) {
	for cause, want := range map[error]string{
		context.DeadlineExceeded: "no answer came in time",
		io.ErrUnexpectedEOF:      "the connection was lost",
		&net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}: "it cannot be reached",
		&net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}:           "no answer came in time",
		errors.New("there is no topic EOF"):                                         "there is no topic EOF",
	} {
		require.Equal(t, "asking broker 2: "+want, wordsOf(fmt.Errorf("asking broker 2: %w", cause)))
	}
}
