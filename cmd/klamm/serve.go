package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/resident"
	"github.com/klamm/klamm/cmd/klamm/internal/tempdir"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// defaultHTTPPort is one that nobody chose, so finding it taken does not stop the broker.
const defaultHTTPPort = ":9080"

type serveFlags struct {
	settings  settingsFlags
	log       logFlags
	ephemeral bool
	managed   bool
	http      string
	registry  string
	pprof     bool
	faults    bool
	brokers   int
	topics    []string
	apply     string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [FILE]",
		Short: "Run the broker",
		Long: `Run the broker until it is interrupted.

FILE is a Kafka server.properties. KAFKA_* variables win over it, and flags over both.
The log goes to standard error. Once clients can be served, the first line of
standard output is bootstrap.servers=HOST:PORT.
SIGHUP reads the key stores and trust stores again.`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.serve,
	}
	f.register(command)
	command.Flags().BoolVar(&f.managed, "managed", false, "run a throwaway broker for a parent process: on free ports, until standard input ends")
	return command
}

// register adds the flags that serve and run share.
func (f *serveFlags) register(command *cobra.Command) {
	f.settings.register(command)
	f.log.register(command)
	flags := command.Flags()
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "keep the data in a temporary directory that is removed at exit")
	flags.StringVar(&f.http, "http", "127.0.0.1"+defaultHTTPPort, "serve the console and metrics on `HOST:PORT`, or off")
	flags.StringVar(&f.registry, "registry", "", "serve the schema registry on `HOST:PORT` too, beside /registry on the HTTP port")
	flags.BoolVar(&f.pprof, "pprof", false, "serve Go's profiles at the HTTP address, under /debug/pprof/")
	flags.BoolVar(&f.faults, "faults", false, "allow klamm fault to stop brokers and fail requests; for tests")
	flags.IntVar(&f.brokers, "brokers", 1, "run a cluster of `N` brokers in this process")
	flags.StringArrayVar(&f.topics, "topic", nil, "create the topic `NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]]` unless it exists; may be repeated")
	flags.StringVar(&f.apply, "apply", "", "apply the seed `FILE` before the broker is ready")
}

func (f *serveFlags) serve(command *cobra.Command, args []string) error {
	if f.managed {
		return f.serveManaged(command, args)
	}
	config, err := f.config(command, args)
	if err != nil {
		return err
	}

	ctx, reloads, release := onHangUp(command.Context(), f.ephemeral)
	defer release()
	notifySystemd(command, "STATUS=Starting; a node of a cluster waits for its controllers")
	running, stop, err := f.start(ctx, config)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
	announce(command.OutOrStdout(), running)
	retract := announceInImage(command.OutOrStdout(), config, running)
	notifySystemd(command, "READY=1\nSTATUS=Serving on "+strings.Join(running.Addrs(), ","))
	awaitEnd(ctx, running, reloads)
	notifySystemd(command, "STOPPING=1\nSTATUS=Stopping")
	retract()
	return stop()
}

// awaitEnd returns when the broker should stop, or has. Until then it reads the stores again when asked.
func awaitEnd(ctx context.Context, running *broker.Broker, reloads <-chan struct{}) {
	for {
		select {
		case <-reloads:
			running.ReloadStores()
		case <-ctx.Done():
			return
		case <-running.Done():
			return
		}
	}
}

// start returns a broker that is ready, and what stops it. An ephemeral one's data goes even if the process is killed.
func (f *serveFlags) start(ctx context.Context, config broker.Config) (running *broker.Broker, stop func() error, err error) {
	limitMemory()
	cleanUp := func() error { return nil }
	if f.ephemeral {
		dir, err := tempdir.Make()
		if err != nil {
			return nil, nil, err
		}
		config.TempDir, cleanUp = dir.Path, dir.Remove
	}
	if running, err = broker.Start(ctx, config); err != nil {
		return nil, nil, errors.Join(err, cleanUp())
	}
	resident.TrimSoon()
	return running, func() error { return errors.Join(running.Close(), cleanUp()) }, nil
}

func (f *serveFlags) config(command *cobra.Command, args []string) (broker.Config, error) {
	config, err := f.settings.config(args)
	if err != nil {
		return config, err
	}
	if f.brokers < 1 {
		return config, fmt.Errorf("--brokers must be at least 1, not %d", f.brokers)
	}
	if f.ephemeral && config.DataDir != "" {
		return config, errors.New("--ephemeral and --data-dir exclude each other")
	}
	if f.faults && f.http == "off" {
		return config, errors.New("--faults are asked for over HTTP, which --http off turns off")
	}
	config.Faults = f.faults
	if f.http != "off" {
		if err := checkAddress("--http", f.http); err != nil {
			return config, err
		}
		config.HTTP, config.HTTPOptional = f.http, !f.faults && strings.HasSuffix(f.http, defaultHTTPPort)
	}
	if f.registry != "" {
		if err := checkAddress("--registry", f.registry); err != nil && f.registry != "off" {
			return config, err
		}
		config.Settings["klamm.registry"] = f.registry
	}
	for _, text := range f.topics {
		topics, err := broker.ParseTopics(text)
		if err != nil {
			return config, fmt.Errorf("--topic %w", err)
		} else if len(topics) == 0 {
			return config, errors.New("--topic needs a name")
		}
		config.Topics = append(config.Topics, topics...)
	}
	config.Apply = f.apply
	config.Ephemeral, config.Brokers, config.Pprof, config.LogLevel = f.ephemeral, f.brokers, f.pprof, f.log.level
	config.Log, err = f.log.writer(command.ErrOrStderr())
	return config, err
}

// announce says where the broker is, first for scripts and then for people.
func announce(out io.Writer, running *broker.Broker) {
	addrs := strings.Join(running.Addrs(), ",")
	text := fmt.Sprintf("bootstrap.servers=%s\nKlamm is ready on %[1]s, with its data in %s\n",
		addrs, terminal.Escape(strings.Join(running.DataDirs(), ", ")))
	if address := running.HTTPAddr(); address != "" {
		text += fmt.Sprintf("The console is at http://%s\n", strings.Replace(address, "[::]", "localhost", 1))
	}
	if url := running.RegistryURL(); url != "" {
		text += fmt.Sprintf("The schema registry is at %s\n", strings.Replace(url, "[::]", "localhost", 1))
	}
	_, _ = io.WriteString(out, text) // nobody need be reading
}
