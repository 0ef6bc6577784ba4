//go:build !linux

package child

import "os/exec"

// endWithParent does nothing where there is no parent-death signal.
func endWithParent(*exec.Cmd) {}
