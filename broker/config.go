package broker

import (
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
)

// Config says what to run. Its zero value is one broker on loopback port 9092
// with its data in ./klamm-data.
type Config struct {
	// File is the path of a Kafka server.properties.
	File string
	// Environ holds NAME=value pairs to take settings from, over File. The
	// process's own environment is never read.
	Environ []string
	// Settings holds Kafka's broker settings, over File and Environ.
	Settings map[string]string
	// DataDir stands for log.dirs.
	DataDir string
	// Ephemeral keeps the data in a temporary directory that Close removes, and
	// syncs nothing to disk. It allows [Broker.Reset].
	Ephemeral bool
	// TempDir is where Ephemeral makes its directory; empty means the system's.
	TempDir string
	// Listen is the HOST:PORT of a plaintext listener, and stands for listeners.
	// Port 0 picks a free one.
	Listen string
	// Brokers is the number of brokers to run as one cluster; 0 means 1. Each
	// after the first adds 1 to node.id and to every port but 0, and each keeps its
	// data in a subdirectory broker-<id>.
	Brokers int
	// HTTP is the HOST:PORT of the console, the HTTP API, the schema registry and the metrics;
	// empty serves none. Port 0 picks a free one. A cluster in one process has just one.
	HTTP string
	// HTTPOptional makes an HTTP address that is in use a warning, not an error.
	HTTPOptional bool
	// Pprof serves Go's profiles at the HTTP address, under /debug/pprof/.
	Pprof bool
	// Faults allows what [Broker.Faults] and the HTTP API's /api/v1/faults do. It is for tests.
	Faults bool
	// Topics are created unless they exist. In a cluster of several processes, one
	// that needs more brokers than have started is created once they have.
	Topics []Topic
	// Apply is the path of a seed file, whose topics, settings, schemas, users, ACLs
	// and records the cluster has once Start returns. See docs/seeding.md.
	Apply string
	// Log receives the broker's log, one JSON object a line; nil discards it.
	Log io.Writer
	// LogLevel is trace, debug, info, warn or error; empty means info.
	LogLevel string
}

// Topic is a topic to create at start. Zero counts take the broker's defaults.
type Topic struct {
	Name       string
	Partitions int32
	Replicas   int16
	Settings   map[string]string
}

func (c Config) sources() config.Sources {
	overrides := map[string]string{}
	maps.Copy(overrides, c.Settings)
	if c.DataDir != "" {
		overrides["log.dirs"] = c.DataDir
	}
	if c.Ephemeral {
		overrides["metadata.log.dir"] = c.DataDir
	}
	if c.Listen != "" {
		overrides["listeners"] = "PLAINTEXT://" + c.Listen
	}
	return config.Sources{File: c.File, Environ: c.Environ, Overrides: overrides}
}

var logLevels = map[string]zerolog.Level{
	"trace": zerolog.TraceLevel,
	"debug": zerolog.DebugLevel,
	"":      zerolog.InfoLevel,
	"info":  zerolog.InfoLevel,
	"warn":  zerolog.WarnLevel,
	"error": zerolog.ErrorLevel,
}

func (c Config) logger() (zerolog.Logger, error) {
	level, known := logLevels[c.LogLevel]
	switch {
	case !known:
		return zerolog.Nop(), fmt.Errorf("log level %q is not trace, debug, info, warn or error", c.LogLevel)
	case c.Log == nil:
		return zerolog.Nop(), nil
	}
	return zerolog.New(zerolog.SyncWriter(c.Log)).Level(level).Hook(zerolog.HookFunc(stampTime)), nil
}

// stampTime gives milliseconds, which zerolog offers only through a setting
// that the whole program shares.
func stampTime(event *zerolog.Event, _ zerolog.Level, _ string) {
	event.Str(zerolog.TimestampFieldName, time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
}
