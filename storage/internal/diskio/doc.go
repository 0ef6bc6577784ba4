// Package diskio is how a log reaches its files: a [Dir] for small files that are read
// and replaced whole, a [Handle] for those that are opened on demand, and a [Cache] that
// bounds how many are open. It knows no file format.
//
// It sorts errors into three classes. A shortage of room or of descriptors may pass
// ([IsTransient]). A [DamageError] says that a file does not hold what was written. Any
// other is a failure. Once a close or a sync of one of a log's files has failed, no later
// sync of any of them reports success, since the kernel may have dropped the data.
//
// Everything here may be called from any goroutine.
package diskio
