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
type ImportProgress = kafkaimport.Progress

// Imported says what an [Import] has carried over, and what not.
type Imported = kafkaimport.Report

// Run makes a data directory with Kafka's topics, records, offsets and settings.
// If it fails or ctx ends, it leaves the directory empty. If the process dies, it
// leaves one that no broker starts on.
func (i Import) Run(ctx context.Context) (Imported, error) {
	return kafkaimport.Run(ctx, kafkaimport.Options(i))
}
