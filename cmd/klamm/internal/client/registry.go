package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/internal/registryclient"
)

// registryFlags say which schema registry to reach. The login and the settings are the cluster's flags.
type registryFlags struct {
	connect.Registry
	cluster *cluster
}

func newRegistryFlags(command *cobra.Command, c *cluster) *registryFlags {
	r := &registryFlags{cluster: c}
	r.Register(command.PersistentFlags())
	command.MarkFlagsMutuallyExclusive("http", "registry")
	return r
}

// forRecords returns the registry for the records of a session's cluster. One that the user did
// not name may be that of another broker on this machine, where the same ids mean other schemas.
func (r *registryFlags) forRecords(s *session) (*registryclient.Registry, error) {
	client, err := r.Client(s.properties, connect.Meant{})
	if err != nil {
		return nil, err
	}
	registry := registryclient.New(client)
	if r.Named(s.properties) {
		return registry, nil
	}
	ctx, cancel := context.WithTimeout(s.command.Context(), s.timeout)
	defer cancel()
	owner, err := registry.ClusterID(s.command.Context())
	if err != nil {
		return nil, err
	}
	metadata, err := s.admin.BrokerMetadata(ctx)
	if err == nil && metadata.Cluster != owner {
		err = fmt.Errorf("the registry at %s belongs to another cluster than %s\nname this cluster's registry with --http or --registry",
			new(connect.HTTP).Address(), s.properties["bootstrap.servers"])
	}
	return registry, err
}

// registrySession is one command's registry and output.
type registrySession struct {
	output
	ctx      context.Context
	registry *registryclient.Registry
}

// run makes a command's body of a function that needs the registry, and no broker.
func (r *registryFlags) run(body func(s *registrySession, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		properties, err := r.cluster.properties()
		if err != nil {
			return err
		}
		warnOfIgnored(command, properties)
		// In a command that talks to no broker, a flag can only be meant for the registry.
		given := func(names ...string) bool {
			return command.Flags().Lookup("bootstrap-server") == nil && slices.ContainsFunc(names, command.Flags().Changed)
		}
		client, err := r.Client(properties, connect.Meant{Login: given("user", "token"), TLS: given("tls", "tls-ca", "tls-cert")})
		if err != nil {
			return err
		}
		return body(&registrySession{output{command, r.cluster.json}, command.Context(), registryclient.New(client)}, args)
	}
}

// completeSubjects offers the registry's subjects. One that cannot be reached offers none, and soon.
func (r *registryFlags) completeSubjects(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	r.cluster.timeout = cmp.Or(r.cluster.timeout, 2*time.Second)
	_ = r.run(func(s *registrySession, _ []string) (err error) {
		names, err = s.registry.Names(s.ctx)
		return err
	})(command, args)
	return offer(names, args, prefix), cobra.ShellCompDirectiveNoFileComp
}

// completeSubjectThen offers subjects for the first argument, and leaves the rest to the shell.
func (r *registryFlags) completeSubjectThen(rest cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, rest
		}
		return r.completeSubjects(command, args, prefix)
	}
}
