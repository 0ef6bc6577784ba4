package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog/diode"
	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
)

const freeLoopbackPort = "127.0.0.1:0"

const (
	// maxQueuedLogLines bounds those that wait for a parent to read them. Past it, older ones are dropped.
	maxQueuedLogLines = 10_000
	// logPollInterval is not 0, with which the queue can hold a line back until the next comes.
	logPollInterval = 10 * time.Millisecond
)

// endpoints are where a throwaway broker is found. The language packages read them as JSON.
type endpoints struct {
	BootstrapServers  string `json:"bootstrapServers"`
	HTTPURL           string `json:"httpUrl"`
	SchemaRegistryURL string `json:"schemaRegistryUrl"`
}

func endpointsOf(running *broker.Broker) endpoints {
	found := endpoints{
		BootstrapServers:  strings.Join(running.Addrs(), ","),
		SchemaRegistryURL: strings.Replace(running.RegistryURL(), "[::]", "localhost", 1),
	}
	if address := running.HTTPAddr(); address != "" {
		found.HTTPURL = "http://" + strings.Replace(address, "[::]", "localhost", 1)
	}
	return found
}

// throwawayConfig is config for a broker that belongs to one test run: ephemeral, quiet and
// on free ports. The environment is the application's, whose KAFKA_* variables are not for the broker.
func (f *serveFlags) throwawayConfig(command *cobra.Command, args []string) (broker.Config, error) {
	if f.settings.dataDir != "" {
		return broker.Config{}, errors.New("a throwaway broker keeps no data, so it takes no --data-dir")
	}
	f.ephemeral = true
	if !command.Flags().Changed("http") {
		f.http = freeLoopbackPort
	}
	if !command.Flags().Changed("log-level") {
		f.log.level = "warn"
	}
	config, err := f.config(command, args)
	for _, key := range []string{"log.dirs", "log.dir", "metadata.log.dir"} {
		if _, set := config.Settings[key]; set {
			return config, fmt.Errorf("a throwaway broker keeps no data, so it takes no %s", key)
		}
	}
	config.Environ, config.HTTPOptional = nil, false
	if _, set := config.Settings["listeners"]; !set && config.Listen == "" {
		config.Listen = freeLoopbackPort
	}
	return config, err
}

// serveManaged runs a throwaway broker for as long as its parent keeps standard input open.
func (f *serveFlags) serveManaged(command *cobra.Command, args []string) error {
	// The terminal's Ctrl-C and Ctrl-\ are for the parent, whose clean-up may still need the broker.
	// Ignore takes them from main; on Windows only a handler keeps them from ending the process.
	signal.Ignore(os.Interrupt)
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGQUIT)

	config, err := f.throwawayConfig(command, args)
	if err != nil {
		return err
	}
	// A parent may not read for a while, as Node.js does not during execSync, and a full pipe must not stop the broker.
	// The struct hides standard error's Close, which the queue would call.
	log := diode.NewWriter(struct{ io.Writer }{config.Log}, maxQueuedLogLines, logPollInterval, func(dropped int) {
		command.PrintErrf("klamm: %d lines of the log were dropped, since nothing read them\n", dropped)
	})
	defer log.Close()
	config.Log = log

	signalled, reloads, release := onHangUp(command.Context(), true)
	defer release()
	ctx, cancel := context.WithCancel(signalled)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, command.InOrStdin()) // a broken pipe is the end too
		cancel()
	}()
	running, stop, err := f.start(ctx, config)
	if err != nil {
		if ctx.Err() != nil && signalled.Err() == nil && errors.Is(err, context.Canceled) {
			return errors.New("standard input ended before the broker was ready; --managed runs only while it stays open")
		}
		return err
	}
	_ = json.NewEncoder(command.OutOrStdout()).Encode(endpointsOf(running)) // if the parent is gone, standard input says so
	awaitEnd(ctx, running, reloads)
	return stop()
}
