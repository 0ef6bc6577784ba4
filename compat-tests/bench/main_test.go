package bench

import (
	"log"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if target := os.Getenv(drainVariable); target != "" {
		if err := drainBacklog(target); err != nil {
			log.Fatal(err)
		}
		return
	}
	// The servers are built as a release is, without the C library.
	if err := os.Setenv("CGO_ENABLED", "0"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
