package catalog

import "context"

// Action is the kind of a [Change].
type Action string

// The actions, each with the fields of a change that it reads beside Subject.
const (
	Register      Action = "register"       // Submission, Force
	DeleteVersion Action = "delete version" // Version, Permanent
	DeleteSubject Action = "delete subject" // Permanent
	SetConfig     Action = "set config"     // Config
	DeleteConfig  Action = "delete config"
	SetMode       Action = "set mode"    // Mode, Force
	DeleteMode    Action = "delete mode" // Recursive
	DeleteContext Action = "delete context"
	Restore       Action = "restore" // Earlier
)

// Change is a request to change the registry. It is plain data, which can be sent to another broker.
type Change struct {
	Action Action
	// Subject is normalized. For a config, a mode or a context it may be a context.
	Subject    string
	Submission Submission
	Version    int32
	Config     ConfigPatch
	Mode       string
	// Earlier is not sent to other brokers, so only the leader can restore it.
	Earlier *State `json:"-"`

	Force, Permanent, Recursive bool
}

// Idempotent reports whether making the change again gives the same state and the same answer.
func (c Change) Idempotent() bool {
	return c.Action == Restore || c.Action == SetConfig || c.Action == SetMode || c.Action == Register && (c.Submission.Version == 0 || c.Submission.ID != nil && c.Submission.Version > 0)
}

// Result is the answer to a change.
type Result struct {
	// ID, Version and Schema are those of a registered schema.
	ID, Version int32
	Schema      *Schema
	GUID        GUID
	// Versions are those that were deleted.
	Versions []int32
	// Config and Mode are the ones that were set or deleted.
	Config *Config
	Mode   string
}

// Plan is what comes of a change. Its records must directly follow the state that
// it was decided on. They are ordered so that it does no harm if only the first ones get there.
type Plan struct {
	// Records is empty if the state is already as the change asks.
	Records []Record
	Result
}

// Decision decides one change, on one state after another if the log moves on
// meanwhile. It remembers its parsing and comparing, so that only the first time is slow.
type Decision struct {
	Change
	candidate candidate
}

// NewDecision returns the decision on a change by someone to whom these subjects are visible.
func NewDecision(change Change, visible Visible) *Decision {
	return &Decision{Change: change, candidate: candidate{visible: visible}}
}

// Decide returns an [Error], or the cause of ctx's end.
func (d *Decision) Decide(ctx context.Context, s *State) (Plan, error) {
	switch d.Action {
	case Register:
		return d.register(ctx, s)
	case DeleteVersion:
		return s.deleteVersion(d.Subject, d.Version, d.Permanent)
	case DeleteSubject:
		return s.deleteSubject(d.Subject, d.Permanent)
	case SetConfig:
		return s.setConfig(d.Subject, d.Config)
	case DeleteConfig:
		return s.deleteConfig(d.Subject)
	case SetMode:
		return s.setMode(d.Subject, d.Mode, d.Force)
	case DeleteMode:
		return s.deleteMode(d.Subject, d.Recursive)
	case Restore:
		return s.restore(d.Earlier)
	case DeleteContext:
		return s.deleteContext(d.Subject)
	}
	return Plan{}, Errorf(NotPermitted, "This broker does not know the action %.100q", d.Action)
}
