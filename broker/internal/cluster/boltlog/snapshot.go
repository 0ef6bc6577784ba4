package boltlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Snapshot is the metadata and the membership after an entry.
type Snapshot struct {
	Index, Term uint64
	Members     []Member
	// Name is the file that Image was read from. Image has a checksum of its own.
	Name  string
	Image []byte
}

func readLatestSnapshot(dir string) (latest Snapshot, err error) {
	found, err := os.ReadDir(filepath.Join(dir, SnapshotsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Snapshot{}, err
	}
	for _, entry := range found {
		// A finished snapshot is a directory that is named term-index-time.
		var term, index uint64
		if _, err := fmt.Sscanf(entry.Name(), "%d-%d-", &term, &index); err == nil && !strings.HasSuffix(entry.Name(), ".tmp") && index > latest.Index {
			latest = Snapshot{Index: index, Term: term, Name: filepath.Join(SnapshotsDir, entry.Name(), "state.bin")}
		}
	}
	if latest.Index == 0 {
		return latest, nil
	}
	metaName := filepath.Join(filepath.Dir(latest.Name), "meta.json")
	text, err := os.ReadFile(filepath.Join(dir, metaName))
	if err != nil {
		return Snapshot{}, err
	}
	var meta struct {
		Index, Term   uint64
		Configuration configuration
	}
	if json.Unmarshal(text, &meta) != nil || meta.Index != latest.Index || meta.Term != latest.Term || len(meta.Configuration.Servers) == 0 {
		return Snapshot{}, fmt.Errorf("%s is damaged", metaName)
	}
	latest.Members = meta.Configuration.members()
	latest.Image, err = os.ReadFile(filepath.Join(dir, latest.Name))
	return latest, err
}
