package datadir

// Writable is true of any directory, since on Windows only writing tells.
func Writable(string) bool { return true }
