//go:build !linux

package node

import "os"

// reservePort reserves nothing. macOS and Windows hand out free ports in turn,
// so a stopped node's are the last that another listener would get.
func reservePort() (int, *os.File) { return 0, nil }
