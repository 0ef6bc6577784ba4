// Package archive is a backup's directory and its stored format:
//
//	manifest         "klamm-backup 1 SHA256\n", and then a [Manifest] as JSON, which has that checksum
//	batches/NUMBER   record batches of one partition, end to end, as a broker sent them
//	lock             empty; a run that writes locks it, and runs that read share it
//
// The manifest names each file by its number, so it holds no path, and gives its size and
// SHA-256. A file never changes once a manifest has named it. A run adds files, syncs them, renames
// a new manifest into place, and only then removes the files that this does not name.
//
// Whatever is read from the directory is untrusted. What a release has written stays readable
// in every later one, so a field of the manifest is never renamed or given another meaning.
package archive
