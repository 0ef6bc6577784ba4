package bench

import (
	"os"
	"testing"
)

// TestMain has the servers built as a release is, without the C library.
func TestMain(m *testing.M) {
	if err := os.Setenv("CGO_ENABLED", "0"); err != nil {
		panic(err)
	}
	m.Run()
}
