package broker

import (
	"github.com/klamm/klamm/broker/internal/cluster/bootstrap"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/node"
)

// Format writes the setting cluster.id into one broker's new data directories,
// so that a later [Start] has that id without being told. Start does not need
// it. If the broker has its directories already, Format leaves them as they
// are and reports false.
func Format(c Config) (formatted bool, err error) {
	formatted, _, err = FormatWith(c, FormatOptions{})
	return formatted, err
}

// FormatOptions are the flags of kafka-storage format that have those names, in its syntax.
type FormatOptions struct {
	// Standalone has the controller found a cluster alone. NoInitialControllers has
	// it join one as an observer.
	Standalone, NoInitialControllers bool
	// InitialControllers lists a new cluster's voters as ID@HOST:PORT:DIRECTORY, with commas between.
	InitialControllers string
	// ReleaseVersion, such as 4.1, gives a new cluster the features of that release of Kafka.
	ReleaseVersion string
	// Features are each NAME=LEVEL, and SCRAMCredentials each such as
	// SCRAM-SHA-256=[name=alice,password=secret].
	Features, SCRAMCredentials []string
}

// FormatWith is [Format] that also says how the broker's first start forms or joins
// a cluster. The warnings name the levels of features that Klamm does not run at.
func FormatWith(c Config, options FormatOptions) (formatted bool, warnings []string, err error) {
	settings, _, err := config.Load(c.sources())
	if err != nil {
		return false, nil, err
	}
	formatted, warnings, err = node.Format(settings, bootstrap.Flags(options))
	return formatted, warnings, settings.Redact(err)
}
