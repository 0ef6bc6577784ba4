// Package config reads a node's settings from a properties file, the environment
// and flags, and lays the dynamic ones over them.
//
// The keys are declared in package setting. DescribeConfigs, the checks on
// loaded and altered settings and docs/configuration.md all come from its table.
//
// A [Settings] never changes, so any goroutine may use it.
package config
