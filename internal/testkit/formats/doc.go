// Package formats holds the promise that data stored by a release opens, whole,
// in every later one. For each format, testdata has an archive of what a broker
// of that time wrote, and a test opens a copy and checks all that is in it.
//
// An archive is never written again, and its test never expects less. For a new
// format, or a new kind of state, extend the script in write and add an archive:
//
//	go run ./internal/testkit/formats/write internal/testkit/formats/testdata/format-2.tar.zst
//
// backup-1.tar.zst is a backup in format 1, which that script writes with -backup.
//
// format-1-cluster.tar.zst is from three processes of the first release. Between
// creating the topics "early" and "late", with ten records each, they changed
// flush.messages of "early" until each had a snapshot, last to 5. Then they were
// stopped. They were started again, and node 3 was killed. The others took another
// snapshot, set the value to 6 and created "missed". Node 1 was frozen, the leader,
// node 2, appended the value 7, which could not commit, and both were killed.
package formats
