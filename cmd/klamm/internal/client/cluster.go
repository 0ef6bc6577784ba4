// Package client holds the commands that work against any Kafka and any schema
// registry, since they use only those protocols, such as topics, groups, produce, acls and schemas.
package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
)

// Commands returns the client's commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{newTopicsCommand(), newGroupsCommand(), newProduceCommand(), newConsumeCommand(), newSchemasCommand(), newApplyCommand(), newClusterResetCommand(),
		newBrokersCommand(), newACLsCommand(), newUsersCommand(), newQuotasCommand(), newTransactionsCommand(), newMirrorCommand(), newBackupCommand()}
}

// cluster is the flags that say which cluster to reach, and how.
type cluster struct {
	connect.Flags
	login   connect.Login
	timeout time.Duration
	json    bool
}

func newCluster(command *cobra.Command, jsonUsage string) *cluster {
	c, flags := &cluster{}, command.PersistentFlags()
	c.Register(flags)
	flags.Lookup("bootstrap-server").Usage += " (default $KLAMM_BOOTSTRAP_SERVER, or 127.0.0.1:9092)"
	c.registerLogin(command, "cluster", jsonUsage)
	flags.StringVar(&c.login.Mechanism, "sasl", "", "log in with `MECHANISM`: PLAIN (the default with --user), SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI")
	completeFlag(command, "sasl", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
	return c
}

// registerLogin adds the flags that a cluster and a registry have in common.
func (c *cluster) registerLogin(command *cobra.Command, peer, jsonUsage string) {
	c.login.Register(command)
	command.PersistentFlags().DurationVar(&c.timeout, "timeout", 0, "how long to wait for the "+peer+" (default 30s)")
	command.PersistentFlags().BoolVar(&c.json, "json", false, jsonUsage)
}

// properties lays the short flags over the properties.
func (c *cluster) properties() (connect.Properties, error) {
	p, err := c.Properties(connect.Properties{
		"bootstrap.servers":      cmp.Or(os.Getenv("KLAMM_BOOTSTRAP_SERVER"), "127.0.0.1:9092"),
		"default.api.timeout.ms": "30000",
	})
	if err != nil {
		return nil, err
	}
	if c.timeout != 0 {
		p["default.api.timeout.ms"] = fmt.Sprint(c.timeout.Milliseconds())
	}
	return p, c.login.Apply(p)
}

// run makes a command's body of a function that needs the cluster.
func (c *cluster) run(body func(s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		properties, err := c.properties()
		if err != nil {
			return err
		}
		warnOfIgnored(command, properties)
		client, err := properties.DialOnce(command.Context())
		if err != nil {
			return advise(err)
		}
		defer client.Close()
		timeout, _ := properties.Timeout() // DialOnce has checked it
		ctx, cancel := context.WithTimeout(command.Context(), timeout)
		defer cancel()
		return advise(body(&session{output{command, c.json}, properties, ctx, timeout, client, kadm.NewClient(client)}, args))
	}
}

func warnOfIgnored(command *cobra.Command, properties connect.Properties) {
	for _, ignored := range properties.Ignored() {
		command.PrintErrln("warning: klamm ignores", ignored)
	}
}

// needs accepts from least to most arguments, or any number more if most is negative.
func needs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && command.HasSubCommands():
			return fmt.Errorf("unknown command %q; see %s --help", args[0], command.CommandPath())
		case len(args) < least, most >= 0 && len(args) > most, slices.Contains(args, ""):
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}
