// Package filelock locks open files against other processes. A lock ends when its file
// is closed or its process dies, so none goes stale.
package filelock

// Mode says whom a lock keeps out.
type Mode bool

// An Exclusive lock keeps out every other, and a Shared one only those that are exclusive.
const (
	Exclusive Mode = true
	Shared    Mode = false
)
