package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/internal/offsetreset"
)

// mirrors is a command's way to a cluster's mirrors.
type mirrors struct {
	*session
	// broker gets every request, since it remembers how far a promotion has got.
	broker *kgo.Broker
}

func newMirrorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "mirror",
		Short: "Copy topics from another cluster at their offsets, and take over from it",
		Long: "Copy topics from a running Kafka or Klamm at their offsets, with their settings, groups and schemas, and take over from it.\n" +
			"With no command this lists the mirrors. -b names the Klamm cluster that holds the copies.",
		Example: "  klamm mirror create old --from kafka-1:9092\n  klamm mirror status old\n  klamm mirror promote old",
		Args:    needs(0, 0),
	}
	c := newCluster(command, "print JSON")
	command.RunE = c.onMirrors(func(m mirrors, _ []string) error { return m.list() })
	status := &cobra.Command{Use: "status NAME", Short: "Show how far each topic is behind, and what is left out", Args: needs(1, 1)}
	status.RunE = c.onMirrors(func(m mirrors, args []string) error { return m.status(args[0]) })
	command.AddCommand(newMirrorCreateCommand(c), status, newMirrorUpdateCommand(c), newMirrorPromoteCommand(c), newMirrorDeleteCommand(c))
	return command
}

func (c *cluster) onMirrors(body func(mirrors, []string) error) func(*cobra.Command, []string) error {
	return c.run(func(s *session, args []string) error {
		client, err := s.dial(mirroradmin.ClientOptions()...)
		if err != nil {
			return err
		}
		defer client.Close()
		for _, broker := range client.SeedBrokers() {
			if err = mirroradmin.CheckServed(s.ctx, broker); err == nil {
				return body(mirrors{s, broker}, args)
			}
		}
		return err
	})
}

func (m mirrors) ask(request *mirroradmin.Request) (*mirroradmin.Response, error) {
	// The broker may itself wait for the source, and knows best why it did.
	ctx, cancel := context.WithTimeout(m.command.Context(), m.timeout+time.Minute)
	defer cancel()
	return request.Send(ctx, m.broker)
}

// sourceFlags say how the brokers reach a source.
type sourceFlags struct{ servers, file string }

func (f *sourceFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.servers, "from", "", "the source's brokers, as `HOST:PORT[,...]`, under the names by which this cluster's brokers reach them")
	command.Flags().StringVar(&f.file, "from-config", "", "read the source's client settings, such as TLS and SASL, from the properties `FILE`")
}

// request returns a request with the settings, in which files are replaced by what they hold.
func (f *sourceFlags) request(command *cobra.Command, action mirroradmin.Action, name string) (*mirroradmin.Request, error) {
	request := &mirroradmin.Request{Action: action, Name: name, From: strings.TrimSpace(f.servers)}
	if f.file == "" {
		return request, nil
	}
	properties, err := connect.ReadFile(f.file)
	if err != nil {
		return nil, err
	}
	warnOfIgnored(command, properties)
	if request.Client, err = properties.Inline(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.file, err)
	}
	return request, nil
}

func newMirrorCreateCommand(c *cluster) *cobra.Command {
	var source sourceFlags
	var patterns []string
	var since string
	var acls bool
	command := &cobra.Command{
		Use:   "create NAME --from HOST:PORT",
		Short: "Start copying from another cluster",
		Long:  "Start copying from another cluster, which is only read. The copies can be read at once, and written after klamm mirror promote.",
		Example: "  klamm mirror create old --from kafka-1:9093 --from-config client.properties\n" +
			"  klamm mirror create staging --from staging:9092 --topic 'orders-.*' --since 24h",
		Args: needs(1, 1),
	}
	source.register(command)
	command.Flags().StringArrayVar(&patterns, "topic", nil, "copy only the topics whose whole names match `REGEXP`, and _schemas; may be repeated")
	command.Flags().StringVar(&since, "since", "earliest", "copy records from `POSITION` on: earliest, latest, a time such as 2026-01-31T12:00:00Z, or an age such as 24h")
	command.Flags().BoolVar(&acls, "acls", false, "also follow the source's ACLs on these topics, on groups and on transactional ids")
	command.RunE = c.onMirrors(func(m mirrors, args []string) error {
		request, err := source.request(command, mirroradmin.Create, args[0])
		if err != nil {
			return err
		}
		if cmp.Or(request.From, request.Client["bootstrap.servers"]) == "" {
			return errors.New("name the source with --from HOST:PORT, or with bootstrap.servers in --from-config")
		}
		if request.Since, err = parseSince(since); err != nil {
			return err
		}
		request.Topics, request.ACLs = patterns, acls
		response, err := m.ask(request)
		if err != nil {
			return err
		}
		return m.showCreated(response.Mirrors[0])
	})
	return command
}

// parseSince returns a time in milliseconds, or 0 for all records.
func parseSince(text string) (int64, error) {
	position, err := admin.ParsePosition(strings.TrimSpace(text), offsetreset.FromZero)
	switch {
	case err != nil:
		return 0, fmt.Errorf("--since %q is not earliest, latest, a time such as 2026-01-31T12:00:00Z, or an age such as 48h", text)
	case position.Origin == offsetreset.FromTime:
		return max(position.Time.UnixMilli(), 0), nil
	case position.Origin == offsetreset.FromEnd:
		return time.Now().UnixMilli(), nil
	case position.Distance != 0:
		return 0, fmt.Errorf("--since %s is an offset, which means something else in each partition; give a time, or an age such as 48h", text)
	}
	return 0, nil
}

func newMirrorUpdateCommand(c *cluster) *cobra.Command {
	var source sourceFlags
	command := &cobra.Command{
		Use:     "update NAME",
		Short:   "Give a mirror new credentials or addresses for its source, and go on copying",
		Example: "  klamm mirror update old --from-config renewed.properties",
		Args:    needs(1, 1),
	}
	source.register(command)
	command.MarkFlagsOneRequired("from", "from-config")
	command.RunE = c.onMirrors(func(m mirrors, args []string) error {
		request, err := source.request(command, mirroradmin.Update, args[0])
		if err != nil {
			return err
		}
		return m.change("mirror", args, func(string) (string, error) {
			_, err := m.ask(request)
			return "updated", err
		})
	})
	return command
}
