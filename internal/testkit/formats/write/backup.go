package main

import (
	"archive/tar"
	"context"
	"path/filepath"
	"time"

	"github.com/klamm/klamm/internal/backup"
)

// writeBackup archives a directory that two runs have written to, the second with a transaction open.
func writeBackup(ctx context.Context, dir string, archive *tar.Writer) {
	dataDir, backupDir := filepath.Join(dir, "data"), filepath.Join(dir, "backup")
	s := start(ctx, dataDir)
	s.writeMetadata("early")
	s.lowerFeature("share.version")
	s.writeFirstRecords()
	s.backUp(backupDir)
	s.stop()

	s = start(ctx, dataDir)
	s.writeMetadata("late")
	s.writeLaterRecords()
	s.writeClassicGroup()
	s.writeConsumerGroup()
	s.writeShareGroup()
	timesOut := s.writeTransactions()
	s.backUp(backupDir)
	if time.Now().After(timesOut) {
		panic("the open transaction timed out before the backup; try again on a quieter machine")
	}
	s.stop()
	add(archive, "backup", backupDir)
}

func (s *scribe) backUp(dir string) {
	must(backup.Take(s.ctx, backup.Options{Cluster: backup.Over(s.client), Dir: dir, Patience: time.Minute}))
}
