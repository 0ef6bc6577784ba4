package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/inspect"
)

// Repaired says what [Repair] found in one partition.
type Repaired = inspect.Repaired

// Repair salvages the damaged partitions under path, and tells report of every
// partition that it has read. path is one partition's directory, a data
// directory, or the directory that holds those of several brokers. Repair refuses
// one that a broker is using.
func Repair(path string, report func(Repaired)) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, dataDir := range []string{path, filepath.Dir(path)} {
		if datadir.Claimed(dataDir) {
			return repairLocked(dataDir, path, report)
		}
	}
	var outcomes []error
	for _, entry := range entries {
		if dataDir := filepath.Join(path, entry.Name()); datadir.Claimed(dataDir) {
			outcomes = append(outcomes, repairLocked(dataDir, dataDir, report))
		}
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("%s is neither a data directory of Klamm's nor a partition in one", path)
	}
	return errors.Join(outcomes...)
}

func repairLocked(dataDir, path string, report func(Repaired)) error {
	lock, err := datadir.Lock(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(inspect.Repair(vfs.OS, path, report), lock.Close())
}
