// Package broker runs Klamm inside a Go program: one broker, or a whole cluster.
//
// It handles no signals and reads no environment. For tests, package brokertest
// adds free ports, a temporary directory and clean-up.
package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/node"
	"github.com/klamm/klamm/internal/seed"
	"github.com/klamm/klamm/internal/testhook"
)

// Broker is a running broker, or a cluster of them in one process. Its methods
// may be called from any goroutine.
type Broker struct {
	process *node.Process

	askToClose func()
	done       chan struct{}
	err        error
}

// Start returns once clients can be served. ctx bounds the start only.
func Start(ctx context.Context, config Config) (*Broker, error) {
	cleanUp := func() error { return nil }
	if config.Ephemeral {
		if config.DataDir != "" {
			return nil, errors.New("an ephemeral broker takes no data directory")
		}
		dir, err := os.MkdirTemp(config.TempDir, "klamm-")
		if err != nil {
			return nil, fmt.Errorf("making a temporary data directory: %w", err)
		}
		config.DataDir, cleanUp = dir, func() error { return os.RemoveAll(dir) }
	}
	running, err := startProcess(ctx, config)
	if err != nil {
		return nil, errors.Join(err, cleanUp())
	}

	closing := make(chan struct{})
	b := &Broker{process: running, askToClose: sync.OnceFunc(func() { close(closing) }), done: make(chan struct{})}
	go func() {
		defer close(b.done)
		select {
		case <-closing:
		case b.err = <-running.Failures():
		}
		b.err = running.Redact(errors.Join(b.err, running.Close(), cleanUp()))
	}()
	return b, nil
}

func startProcess(ctx context.Context, c Config) (*node.Process, error) {
	if c.Brokers < 0 {
		return nil, fmt.Errorf("cannot run %d brokers", c.Brokers)
	}
	if strings.Contains(c.DataDir, ",") {
		return nil, fmt.Errorf("data directory %q has a comma, which log.dirs would split it at; choose another, or set log.dirs to use several", c.DataDir)
	}
	if c.Pprof && c.HTTP == "" {
		return nil, errors.New("profiles are served over HTTP, which is off")
	}
	settings, warnings, loadErr := config.Load(c.sources())
	if loadErr == nil {
		c.Log = settings.RedactLog(c.Log)
	}
	logger, err := c.logger()
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		logger.Warn().Msg(warning)
	}
	if loadErr != nil {
		return nil, loadErr
	}
	var topics []config.InitialTopic
	for _, topic := range c.Topics {
		topics = append(topics, config.InitialTopic(topic))
	}
	var file *seed.File
	if c.Apply != "" {
		if file, err = seed.Read(c.Apply); err != nil {
			return nil, err
		}
	}
	process, err := node.Start(ctx, node.Options{
		Settings:  settings,
		Size:      max(c.Brokers, 1),
		Topics:    topics,
		Seed:      file,
		Throwaway: c.Ephemeral,
		NoSync:    c.Ephemeral,
		Machines:  testhook.MachinesIn(ctx),
		Faults:    c.Faults,
		HTTP:      node.HTTP{Address: c.HTTP, Optional: c.HTTPOptional, Pprof: c.Pprof},
		Logger:    logger,
	})
	return process, settings.Redact(err)
}

// Addrs returns one HOST:PORT for each broker, for clients to bootstrap from:
// that of its first listener.
func (b *Broker) Addrs() []string { return b.process.Addrs() }

// HTTPAddr returns the HOST:PORT that serves HTTP, or "" if none does.
func (b *Broker) HTTPAddr() string { return b.process.HTTPAddr() }

// RegistryURL returns the base URL of the schema registry: its own port if the setting
// klamm.registry gives it one, or else /registry on the HTTP port, or else "".
func (b *Broker) RegistryURL() string { return b.process.RegistryURL() }

// DataDirs returns the directories that hold the data.
func (b *Broker) DataDirs() []string { return b.process.DataDirs() }

// ReloadStores reads the TLS key stores and trust stores now, and returns once the good ones are
// in force. A bad one is logged, and its earlier content stays in use.
func (b *Broker) ReloadStores() { b.process.ReloadStores() }

// Done is closed once the broker has stopped, by Close or by a failure that it
// cannot survive, which Close then returns.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close shuts down cleanly and joins every goroutine. It may be called again.
func (b *Broker) Close() error {
	b.askToClose()
	<-b.done
	return b.err
}

func (b *Broker) nodes() testhook.Set { return b.process }

func init() {
	testhook.Of = func(running any) testhook.Set { return running.(interface{ nodes() testhook.Set }).nodes() }
}
