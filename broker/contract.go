// Package broker runs Klamm inside a Go program.
package broker

import (
	"context"
	"io"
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
	// Ephemeral keeps the data in a temporary directory that Close removes.
	Ephemeral bool
	// Listen is the HOST:PORT of a plaintext listener, and stands for listeners.
	// Port 0 picks a free one.
	Listen string
	// Brokers is the number of brokers to run as one cluster; 0 means 1.
	Brokers int
	// Topics are created unless they exist.
	Topics []Topic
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

// Broker is a running broker, or a cluster of them in one process.
type Broker struct{}

// Start returns once clients can be served. ctx bounds the start only.
func Start(ctx context.Context, config Config) (*Broker, error) { panic("unbuilt") }

// Addrs returns one HOST:PORT for each broker, for clients to bootstrap from.
func (b *Broker) Addrs() []string { panic("unbuilt") }

// DataDirs returns the directories that hold the data.
func (b *Broker) DataDirs() []string { panic("unbuilt") }

// Done is closed once the broker has stopped, by Close or by a failure that it
// cannot survive, which Close then returns.
func (b *Broker) Done() <-chan struct{} { panic("unbuilt") }

// Close shuts down cleanly and joins every goroutine. It may be called again.
func (b *Broker) Close() error { panic("unbuilt") }
