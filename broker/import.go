package broker

import (
	"context"

	"github.com/klamm/klamm/broker/internal/kafkaimport"
)

// Import says which stopped Apache Kafka to copy, and where to.
type Import struct {
	// KafkaDirs are all the log.dirs of one broker in KRaft mode, and its
	// metadata.log.dir if it has one. They are only read.
	KafkaDirs []string
	// DataDir must be new or empty.
	DataDir string
	// Progress, if set, is called often, on the goroutine that called Run.
	Progress func(ImportProgress)
}

// ImportProgress says how far an [Import] has got.
type ImportProgress struct {
	// Step is "copying" and then "checking". Each passes over all the bytes.
	Step                  string
	Partition             string
	DoneBytes, TotalBytes int64
}

// Imported says what an [Import] has carried over, and what not. Its texts may
// hold users' own, unescaped.
type Imported struct {
	// ClusterID and NodeID are Kafka's. The broker must start with this node.id.
	ClusterID string
	NodeID    int32
	// These count the internal topics too.
	Topics, Partitions        int
	Bytes                     int64
	ACLs, Credentials, Quotas int
	// LeftBehind names what Kafka had and the new directory lacks.
	LeftBehind []string
	// Warnings are to be read before the broker first starts.
	Warnings []string
}

// Run makes a data directory with Kafka's topics, records, offsets and settings.
// If it fails or ctx ends, it leaves the directory empty. If the process dies, it
// leaves one that no broker starts on.
func (i Import) Run(ctx context.Context) (Imported, error) {
	options := kafkaimport.Options{KafkaDirs: i.KafkaDirs, DataDir: i.DataDir}
	if i.Progress != nil {
		options.Progress = func(progress kafkaimport.Progress) { i.Progress(ImportProgress(progress)) }
	}
	report, err := kafkaimport.Run(ctx, options)
	return Imported(report), err
}
