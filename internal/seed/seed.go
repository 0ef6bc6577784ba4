// Package seed brings a cluster to what a seed file declares. [Read] checks the file
// by itself, [File.Plan] checks it against a cluster and changes nothing, and
// [Plan.Apply] carries the plan out.
//
// It is only a client, of Kafka's protocol and of the registry's REST API, so the
// command line and the broker use it alike. A [File] may be shared among goroutines.
package seed

import (
	"context"
	"errors"
	"slices"

	"github.com/klamm/klamm/internal/registryclient"
)

// Action is what a plan does about one thing that the file declares.
type Action string

// The actions. Skip leaves something that differs from the file as it is.
const (
	Create Action = "create"
	Change Action = "change"
	Load   Action = "load"
	Keep   Action = "keep"
	Skip   Action = "skip"
)

// Step is one line of a plan. It holds no secret.
type Step struct {
	Action Action `json:"action"`
	// Kind is setting, topic, compatibility, schema, records, user or acl.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// Plan is the way from a cluster's state to a file's.
type Plan struct {
	Steps []Step

	file    *File
	cluster Cluster
	// work holds the changes, in the order in which they must be made.
	work []func(context.Context) error
	// registry is nil until something needs it.
	registry *registryclient.Registry
	// latest holds the last schema that the file gives for each subject.
	latest map[string]*plannedSchema
	// targets holds what each topic is to be.
	targets map[string]target
	// loaded holds the records as they were encoded and placed.
	loaded []topicRecords
}

// Plan fails if the cluster cannot be brought to the file.
func (f *File) Plan(ctx context.Context, cluster Cluster) (*Plan, error) {
	p := &Plan{Steps: []Step{}, file: f, cluster: cluster, latest: map[string]*plannedSchema{}, targets: map[string]target{}}
	// ACLs come last, since they may take rights from whoever applies them.
	for _, part := range []func(context.Context) error{p.planSettings, p.planTopics, p.planSchemas, p.planRecords, p.planUsers, p.planACLs} {
		if err := part(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Apply makes the changes. If it fails or is interrupted, a new plan does the rest.
func (p *Plan) Apply(ctx context.Context) error {
	for _, change := range p.work {
		if err := change(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Changes counts the steps that change something.
func (p *Plan) Changes() int {
	return len(slices.DeleteFunc(slices.Clone(p.Steps), func(s Step) bool { return s.Action == Keep || s.Action == Skip }))
}

func (p *Plan) show(action Action, kind, name, detail string) {
	p.Steps = append(p.Steps, Step{action, kind, name, detail})
}

func (p *Plan) later(change func(context.Context) error) { p.work = append(p.work, change) }

func (p *Plan) reachRegistry() (_ *registryclient.Registry, err error) {
	if p.registry == nil {
		p.registry, err = p.cluster.Registry()
	}
	return p.registry, err
}

// maxMistakes bounds those that are reported at once.
const maxMistakes = 20

// mistakes gathers errors, so that a file need not be mended one line at a time.
type mistakes []error

func (m *mistakes) add(err error) {
	if err != nil && !m.full() {
		*m = append(*m, err)
	}
}

func (m *mistakes) full() bool { return len(*m) >= maxMistakes }

func (m *mistakes) err() error { return errors.Join(*m...) }
