package kafkaimport

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// numberedFile is a file whose name begins with an offset in 20 digits.
type numberedFile struct {
	path         string
	offset, size int64
}

// listNumbered returns the files with a suffix, in order of offset.
func listNumbered(dir, suffix string) ([]numberedFile, error) {
	const digits = 20
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []numberedFile
	for _, entry := range entries {
		stem, matches := strings.CutSuffix(entry.Name(), suffix)
		if !matches || len(stem) < digits {
			continue
		}
		offset, err := strconv.ParseUint(stem[:digits], 10, 63)
		if err != nil {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		files = append(files, numberedFile{path, int64(offset), info.Size()})
	}
	return files, nil
}

// from leaves out the segments that end at or before offset.
func from(segments []numberedFile, offset int64) []numberedFile {
	for len(segments) > 1 && segments[1].offset <= offset {
		segments = segments[1:]
	}
	return segments
}
