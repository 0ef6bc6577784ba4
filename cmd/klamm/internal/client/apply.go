package client

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/seed"
)

func newApplyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Bring a cluster to what a seed file declares",
		Long: `Bring a cluster to the topics, settings, schemas, users and ACLs that a YAML file
declares, and load its records once. Nothing is deleted. If the cluster cannot be
brought there, nothing is changed.`,
		Args: needs(1, 1),
	}
	c := newCluster(command, "print the plan as JSON")
	registry := newRegistryFlags(command, c)
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	command.RunE = func(command *cobra.Command, args []string) error {
		file, err := seed.Read(args[0])
		if err != nil {
			return err
		}
		return c.run(func(s *session, _ []string) error { return apply(s, registry, file, *dryRun) })(command, args)
	}
	return command
}

func apply(s *session, registry *registryFlags, file *seed.File, dryRun bool) error {
	ctx := s.command.Context()
	plan, err := file.Plan(ctx, seed.Cluster{
		Kafka:    brokers{s.client, s.timeout},
		Registry: func() (*registryclient.Registry, error) { return registry.forRecords(s) },
		Patience: s.timeout,
	})
	if err != nil {
		return fmt.Errorf("%w\nnothing was changed", err)
	}
	table := terminal.NewTable("ACTION", "KIND", "NAME", "DETAIL")
	for _, step := range plan.Steps {
		table.Add(string(step.Action), step.Kind, step.Name, step.Detail)
	}
	// A person sees the plan before it is carried out; a program is told only what has happened.
	if !s.json {
		if err := s.show(nil, table); err != nil {
			return err
		}
	}
	if !dryRun {
		if err := plan.Apply(ctx); err != nil {
			return fmt.Errorf("%w\npart of the plan may have been carried out; apply the file again to finish it", err)
		}
	}
	switch {
	case s.json:
		return s.show(struct {
			DryRun bool        `json:"dryRun"`
			Steps  []seed.Step `json:"steps"`
		}{dryRun, plan.Steps})
	case dryRun:
		s.note("This was a dry run: nothing was changed.")
	case plan.Changes() == 0:
		s.note("There was nothing to change.")
	default:
		s.note("Applied.")
	}
	return nil
}

// brokers implements seed.Kafka.
type brokers struct {
	client  *kgo.Client
	timeout time.Duration
}

func (b brokers) Request(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if brokerID == seed.AnyBroker {
		return b.client.Request(ctx, request)
	}
	return b.client.Broker(int(brokerID)).Request(ctx, request)
}
