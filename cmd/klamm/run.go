package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/child"
	"github.com/klamm/klamm/cmd/klamm/internal/doctorcmd"
)

// statusBrokerFailed is what env, timeout and docker run exit with when the fault is theirs and not the command's.
const statusBrokerFailed = 125

func newRunCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command with a throwaway broker",
		Long: `Start a throwaway broker on free ports, run COMMAND, and remove the broker again.

COMMAND finds the broker in KAFKA_BOOTSTRAP_SERVERS and SCHEMA_REGISTRY_URL. Spring Boot's
variables and those of klamm's own commands are set too. The broker reads no setting
from the environment.

The exit status is COMMAND's, or 128+N if signal N ended it. It is 127 if COMMAND is
not found, 126 if it cannot be run, and 125 if the broker failed.`,
		Example: "  klamm run --topic orders:3 -- pytest",
		RunE: func(command *cobra.Command, args []string) error {
			status, err := f.run(command, args)
			if status == 0 {
				return nil
			}
			return &doctorcmd.ExitError{Status: status, Cause: err}
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.SetInterspersed(false) // flags after COMMAND are its own
	_ = flags.MarkHidden("data-dir")
	_ = flags.MarkHidden("ephemeral")
	flags.Lookup("listen").Usage = "serve Kafka clients on `HOST:PORT` (default a free loopback port)"
	flags.Lookup("http").DefValue = freeLoopbackPort
	flags.Lookup("log-level").DefValue = "warn"
	flags.Lookup("faults").DefValue = "true"
	return command
}

func (f *serveFlags) run(command *cobra.Command, args []string) (status int, err error) {
	if len(args) == 0 {
		return statusBrokerFailed, errors.New("name the command to run, as in: klamm run -- pytest")
	}
	if !command.Flags().Changed("faults") {
		f.faults = f.http != "off"
	}
	config, err := f.throwawayConfig(command, nil)
	if err != nil {
		return statusBrokerFailed, err
	}
	program, status, err := child.Find(args)
	if err != nil && strings.HasSuffix(args[0], ".properties") {
		return statusBrokerFailed, errors.New("klamm run reads no properties file; pass its settings with --override KEY=VALUE")
	} else if err != nil {
		return status, err
	}
	running, stop, err := f.start(command.Context(), config)
	if err != nil {
		if status = program.Signalled(); status != 0 {
			return status, nil
		}
		return statusBrokerFailed, err
	}
	if status = program.Signalled(); status == 0 {
		status, err = program.Run(endpointsOf(running).variables())
	}
	if failure := stop(); failure != nil {
		return cmp.Or(status, statusBrokerFailed), errors.Join(err, failure)
	}
	return status, err
}

// variables returns NAME=value pairs. One for a service that is off is empty, so that
// the command does not fall back on a real one that the environment names.
func (e endpoints) variables() []string {
	return []string{
		"KAFKA_BOOTSTRAP_SERVERS=" + e.BootstrapServers,
		"SCHEMA_REGISTRY_URL=" + e.SchemaRegistryURL,
		// Spring reads both spellings, and prefers the second.
		"SPRING_KAFKA_BOOTSTRAP_SERVERS=" + e.BootstrapServers,
		"SPRING_KAFKA_BOOTSTRAPSERVERS=" + e.BootstrapServers,
		"SPRING_KAFKA_PROPERTIES_SCHEMA_REGISTRY_URL=" + e.SchemaRegistryURL,
		"KLAMM_BOOTSTRAP_SERVER=" + e.BootstrapServers,
		"KLAMM_HTTP_ADDRESS=" + strings.TrimPrefix(e.HTTPURL, "http://"),
	}
}
