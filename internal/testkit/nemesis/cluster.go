package nemesis

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/klamm/klamm/internal/vfs"
)

// The ports that every broker listens on, each at its own host.
const (
	ClientPort     = 9092
	ControllerPort = 9093
	HTTPPort       = 9080
)

// Broker is a broker and controller on a machine of its own, real or simulated.
type Broker interface {
	// String returns the id, which counts from 1 in each cluster.
	fmt.Stringer
	ID() int32
	Host() string
	// Start does not wait for the broker to serve, which it may be unable to.
	Start()
	// Serving reports whether it has finished starting.
	Serving() bool
	// Kill ends it as SIGKILL does, and Terminate as SIGTERM does. Both return a wait for the end.
	Kill() (await func())
	Terminate() (await func())
	Pause() (resume func())
	// Crashes reports the times that it ended in a way that it was not asked to.
	Crashes() error
	// LogFile is the path of what it has logged in all its runs.
	LogFile() string
	Disk() Disk
}

// Disk holds a broker's data directory.
type Disk interface {
	// Files returns the file system, to be read, and the directory's path in it.
	Files() (fs vfs.FS, dir string)
	UsedBytes() int64
	// StallSyncs has every sync hang until the broker is killed, while its writes go on.
	// The channel is closed once one hangs.
	StallSyncs() <-chan struct{}
	// CutPower leaves what was synced and, unless luck is nil, some of the rest. Wipe leaves
	// nothing. The broker must not be running for either.
	CutPower(luck *rand.Rand)
	Wipe()
	// Fill leaves no room until free is called.
	Fill() (free func())
	// Change edits a file behind the broker's back, on the disk as well as in its cache.
	// An empty file is left alone.
	Change(path string, keepTime bool, edit Edit) (how string, err error)
}

// Edit changes a file that holds data, and says how.
type Edit func(file File, data []byte) (how string, err error)

// File is an open file of a [Disk].
type File interface {
	io.WriterAt
	Truncate(size int64) error
}

// Flow matches the packets from some brokers to others, or to the clients if To is nil. A port of 0 is any.
type Flow struct {
	From, To         Cluster
	FromPort, ToPort int
}

// Drop has the network lose the packets of some flows, until heal is called.
type Drop func(flows ...Flow) (heal func())

// Cluster is some or all of the brokers.
type Cluster []Broker

// Start starts each broker.
func (c Cluster) Start() {
	for _, broker := range c {
		broker.Start()
	}
}

// Kill ends the brokers at once, so that none outlives another for long enough to notice.
func (c Cluster) Kill() { c.end(Broker.Kill) }

func (c Cluster) end(how func(Broker) (await func())) {
	var waits []func()
	for _, broker := range c {
		waits = append(waits, how(broker))
	}
	for _, await := range waits {
		await()
	}
}

// Addrs returns where clients reach the brokers.
func (c Cluster) Addrs() (addrs []string) {
	for _, broker := range c {
		addrs = append(addrs, fmt.Sprint(broker.Host(), ":", ClientPort))
	}
	return addrs
}

// Registries returns the URL of each broker's schema registry.
func (c Cluster) Registries() (urls []string) {
	for _, broker := range c {
		urls = append(urls, fmt.Sprintf("http://%s:%d/registry", broker.Host(), HTTPPort))
	}
	return urls
}

func (c Cluster) without(brokers ...Broker) Cluster {
	return slices.DeleteFunc(slices.Clone(c), func(b Broker) bool { return slices.Contains(brokers, b) })
}

func (c Cluster) crashes() (err error) {
	for _, broker := range c {
		err = errors.Join(err, broker.Crashes())
	}
	return err
}
