package bench

import (
	"flag"
	"log"
	"os"
	"path/filepath"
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
	flag.Parse()
	if (chosen(before) || isListed(before)) && (!filepath.IsAbs(*earlierBinary) || !chosen(klamm)) {
		log.Fatal("to hold Klamm against an earlier build, give -before the absolute path of its binary, and leave klamm in -only")
	}
	m.Run()
}
