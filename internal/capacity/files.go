package capacity

// Files is a limit on open file descriptors.
type Files int

// fixedFiles is for what a process has open whatever its load: the standard
// streams, the poller, listeners, directory locks and Raft's log.
const fixedFiles = 32

// Logs is for the files that the logs keep open.
func (f Files) Logs() int { return int(min(f/4, 1<<16)) }

// busyFiles is for those that the logs are writing or syncing beyond that. They close
// idle files first, so the more they may keep open, the smaller a part this needs to be.
func (f Files) busyFiles() int { return int(min(f/4, 256+f/32)) }

// Connections is for sockets of every kind.
func (f Files) Connections() int { return max(int(f)-f.Logs()-f.busyFiles()-fixedFiles, int(f/4)) }
