package vfs

import "io"

// Reader is a file that is open only to be read, by one goroutine at a time.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// OpenUncached opens a file whose reads go to the disk and leave the page cache as it
// is, where the system and the file system can do that.
func OpenUncached(fs FS, path string) (Reader, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	return bypassCache(file), nil
}
