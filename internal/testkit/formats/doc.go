// Package formats holds the promise that data stored by a release opens, whole,
// in every later one. For each format, testdata has an archive of what a broker
// of that time wrote, and a test opens a copy and checks all that is in it.
//
// An archive is never written again, and its test never expects less. For a new
// format, or a new kind of state, extend the script in write and add an archive:
//
//	go run ./internal/testkit/formats/write internal/testkit/formats/testdata/format-2.tar.zst
package formats
