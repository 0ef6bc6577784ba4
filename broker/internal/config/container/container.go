// Package container does for a broker's settings what the start-up scripts of the
// usual Kafka images do: Apache's, Confluent's, Bitnami's and wurstmeister's. It
// turns their own variables into Kafka's keys, and finds the volume for the data.
//
// Variables that merely spell a key, such as KAFKA_NUM_PARTITIONS, are read by
// package config, which is this package's only caller.
package container

import (
	"strings"

	"github.com/klamm/klamm/internal/textfile"
)

// Settings are a broker's static settings while they are being loaded. An origin
// says where a value came from, such as $KAFKA_TLS_TYPE.
type Settings interface {
	// Given returns a key's unchecked text and its origin, which is empty if the key is not set.
	Given(name string) (text, origin string)
	// Set records a value over any earlier one.
	Set(name, text, origin string)
	// SetDefault sets a key that nobody else has.
	SetDefault(name, text, origin string)
	Warn(origin, format string, args ...any)
	// Fail records an error that stops the start.
	Fail(origin, format string, args ...any)
}

// Container is what a broker finds around it, whether or not that is an image.
type Container struct {
	Settings Settings
	// Env holds the environment's variables.
	Env map[string]string
	// Root goes before the paths at which the images keep things. Only tests set it.
	Root string
	// Writable reports whether the process may make or write to a directory.
	Writable func(dir string) bool
}

const (
	imageOrigin    = "image"
	listenerPrefix = "listener.name."
)

// InImage reports whether the settings say that this is Klamm's own image.
func (c *Container) InImage() bool {
	return strings.EqualFold(strings.TrimSpace(c.given("klamm.image")), "true")
}

// ApplyImageDefaults opens a broker in the image to other containers, and finds its data a place.
func (c *Container) ApplyImageDefaults() {
	if c.InImage() {
		c.Settings.SetDefault("listeners", "PLAINTEXT://:9092", imageOrigin)
		c.placeData()
	}
}

func (c *Container) given(name string) string {
	text, _ := c.Settings.Given(name)
	return text
}

func (c *Container) readSecretFile(variable, path string) string {
	text, err := textfile.Read(c.Root + path)
	if err != nil {
		c.Settings.Fail("$"+variable, "cannot read the file that it names: %v", err)
	} else if !textfile.Valid(text) {
		c.Settings.Fail("$"+variable, "%s is not valid UTF-8; save it as UTF-8", path)
	}
	return strings.TrimRight(text, "\n")
}
