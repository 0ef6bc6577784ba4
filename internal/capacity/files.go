package capacity

// Files is a limit on open file descriptors.
type Files int

// fixedFiles is for what a process has open whatever its load: the standard
// streams, the poller, listeners, directory locks and Raft's log.
const fixedFiles = 32

// Connections is for sockets of every kind. The logs keep a quarter of the limit
// open. As much again is left for the files that they are using beyond those,
// since every connection's request may be in the middle of a write or a sync.
func (f Files) Connections() int { return int(max(f/2-fixedFiles, f/4)) }
