package brokertest

import (
	"io"
	"maps"

	"github.com/klamm/klamm/broker"
)

// An Option changes what [Start] runs. Later options win.
type Option struct{ apply func(*broker.Config) }

// Brokers runs a cluster of count brokers, with node ids from 1.
func Brokers(count int) Option {
	return Option{func(c *broker.Config) { c.Brokers = count }}
}

// Topic creates a topic with the brokers' default replication factor.
func Topic(name string, partitions int32) Option {
	return Topics(broker.Topic{Name: name, Partitions: partitions})
}

// Topics creates topics that have a replication factor or settings of their own.
func Topics(topics ...broker.Topic) Option {
	return Option{func(c *broker.Config) { c.Topics = append(c.Topics, topics...) }}
}

// Apply seeds the cluster from a YAML file, to which the cluster's Reset method also returns it.
func Apply(file string) Option {
	return Option{func(c *broker.Config) { c.Apply = file }}
}

// Setting gives every broker one of Kafka's broker settings.
func Setting(key, value string) Option {
	return Settings(map[string]string{key: value})
}

// Settings gives every broker several of Kafka's broker settings.
func Settings(settings map[string]string) Option {
	return Option{func(c *broker.Config) { maps.Copy(c.Settings, settings) }}
}

// HTTP serves the console, the HTTP API and the metrics on a free loopback
// port, which HTTPAddr returns.
func HTTP() Option {
	return Option{func(c *broker.Config) { c.HTTP = "127.0.0.1:0" }}
}

// Registry serves the schema registry on a free loopback port, whose URL RegistryURL returns.
func Registry() Option { return Setting("klamm.registry", "127.0.0.1:0") }

// Faults allows the test to stop brokers, move leaders and fail requests,
// through the cluster's Faults method. See [broker.Faults].
func Faults() Option {
	return Option{func(c *broker.Config) { c.Faults = true }}
}

// Log sends the brokers' log to w as it is written, one JSON object a line.
// The level is trace, debug, info, warn or error.
func Log(w io.Writer, level string) Option {
	return Option{func(c *broker.Config) { c.Log, c.LogLevel = w, level }}
}
