// Package datadir guards a node's directories: one process at a time, the
// right node and cluster, and a format that this release can read.
package datadir

import "github.com/klamm/klamm/protocol"

// Options say which directories a node wants, and who it is.
type Options struct {
	// Dirs are the log directories. MetadataDir holds the Raft log, and is
	// usually the first of them.
	Dirs        []string
	MetadataDir string
	NodeID      int32
	// ClusterID is empty unless the settings name one.
	ClusterID string
	NoSync    bool
}

// Set is a node's locked directories.
type Set struct {
	// ID is made with the directories, so a wiped disk has a new one.
	ID protocol.UUID
	// ClusterID is empty until the node has joined a cluster.
	ClusterID string
	// RaftDir is where the metadata log lives.
	RaftDir string
	// CleanEpoch is the broker epoch of the last run if that shut down cleanly,
	// or -1. The file that held it is already gone.
	CleanEpoch int64
}

// Open creates or checks the directories, and locks them. One that it refuses
// is left untouched.
func Open(Options) (*Set, error) { panic("unbuilt") }

// Join durably records the cluster that the node belongs to.
func (s *Set) Join(clusterID string) error { panic("unbuilt") }

// MarkClean records that every log was synced at shutdown.
func (s *Set) MarkClean(brokerEpoch int64) error { panic("unbuilt") }

// Close releases the locks.
func (s *Set) Close() error { panic("unbuilt") }
