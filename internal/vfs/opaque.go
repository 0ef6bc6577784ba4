package vfs

import "cmp"

// Opaque carries a file system through a public API. An [FS] in its place would
// make every method here a promise to users.
type Opaque struct{ fs FS }

// Conceal wraps fs, which may be nil.
func Conceal(fs FS) Opaque { return Opaque{fs} }

// Reveal returns what was concealed, or else [OS].
func Reveal(o Opaque) FS { return cmp.Or(o.fs, OS) }
