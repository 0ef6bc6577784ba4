// Package config holds the one table of settings, under Kafka's names, and
// reads a node's settings from a properties file, the environment and flags.
//
// The table (the keys_*.go files) gives each key its type, default, range and
// text, and says whether Klamm honours it, accepts it as having no meaning
// here, or refuses it. DescribeConfigs, the checks on altered settings and
// docs/configuration.md all come from it.
//
// A [Settings] never changes, so any goroutine may use it.
package config
