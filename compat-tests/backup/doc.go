// Package backup backs up three processes under transactional and compacted traffic,
// with kills, and checks all that each backup restores.
//
//	compat-tests/run backup [-short] [-run PATTERN] [-seed N]
//
// It takes 20 backups, fresh and incremental, or 5 with -short. Further tests have a
// backup die while it holds back commits, run out of disk, and copy more than its memory.
package backup
