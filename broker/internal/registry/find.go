package registry

import (
	"context"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
)

// confirmTimeout is how long a lookup that has a likely answer waits for a certain one.
const confirmTimeout = time.Second

// Found is a version, with the state that it was found in.
type Found struct {
	*catalog.Version
	State *catalog.State
}

// Parse returns the version's schema. After the first time that takes no lock, as a rule.
func (f Found) Parse() (schema.Schema, error) { return f.State.Parse(f.Version) }

// Holders returns every visible version that has the same id, the soft-deleted ones too.
func (f Found) Holders(visible catalog.Visible) []*catalog.Version {
	holders := slices.Collect(f.State.WithID(catalog.ContextOf(f.Subject), f.ID))
	return slices.DeleteFunc(holders, func(v *catalog.Version) bool { return !visible(v.Subject) })
}

// find answers from memory if it can, with no lock and no need of a leader, since
// an id keeps its meaning. Only a miss asks whether the log has more.
func (r *Registry) find(ctx context.Context, what any, seek func(*catalog.State) (found *catalog.Version, exact bool)) (Found, error) {
	cached := r.Cached()
	likely, exact := seek(cached)
	if exact {
		return Found{likely, cached}, nil
	}
	if likely != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, confirmTimeout)
		defer cancel()
	}
	state, err := r.Current(ctx)
	if err != nil && likely != nil {
		return Found{likely, cached}, nil
	}
	if err != nil {
		return Found{}, err
	}
	if v, _ := seek(state); v != nil {
		return Found{v, state}, nil
	}
	return Found{}, catalog.Errorf(catalog.SchemaNotFound, "Schema %v not found", what)
}

// ByID returns a visible version that has an id: that of subject if there is one,
// as [catalog.State.ByID] explains. It may be soft-deleted. Here and below, the
// error is a [catalog.Error], whose code tells a miss from a registry that is not available.
func (r *Registry) ByID(ctx context.Context, id int32, subject string, visible catalog.Visible) (Found, error) {
	return r.find(ctx, id, func(s *catalog.State) (*catalog.Version, bool) {
		if subject != "" && visible(subject) {
			return s.ByID(id, s.Dealias(subject), visible)
		}
		return s.ByID(id, subject, visible)
	})
}

// ByGUID returns a visible version that has a GUID: that of subject if there is one. It may be soft-deleted.
func (r *Registry) ByGUID(ctx context.Context, guid catalog.GUID, subject string, visible catalog.Visible) (Found, error) {
	return r.find(ctx, guid, func(s *catalog.State) (*catalog.Version, bool) {
		v := s.RegisteredGUID(s.Dealias(subject), guid)
		if v == nil || !visible(v.Subject) {
			v = catalog.FirstVisible(s.WithGUID(guid), visible)
		}
		return v, v != nil
	})
}

// Registered returns the version of a subject, or of what that is an alias of, that has an
// id. It is soft-deleted only if no other has the id. A hit allocates nothing.
func (r *Registry) Registered(ctx context.Context, subject string, id int32) (Found, error) {
	cached := r.Cached()
	if v := cached.Registered(cached.Dealias(subject), id); v != nil {
		return Found{v, cached}, nil
	}
	return r.find(ctx, id, func(s *catalog.State) (*catalog.Version, bool) {
		v := s.Registered(s.Dealias(subject), id)
		return v, v != nil
	})
}

// RegisteredGUID is [Registry.Registered] for a GUID.
func (r *Registry) RegisteredGUID(ctx context.Context, subject string, guid catalog.GUID) (Found, error) {
	return r.find(ctx, guid, func(s *catalog.State) (*catalog.Version, bool) {
		v := s.RegisteredGUID(s.Dealias(subject), guid)
		return v, v != nil
	})
}

// Version returns a current version of a subject, or of what that is an alias of. number may be [catalog.Latest].
func (r *Registry) Version(ctx context.Context, subject string, number int32) (Found, error) {
	state, err := r.Current(ctx)
	if err != nil {
		return Found{}, err
	}
	v, err := state.Version(state.Dealias(subject), number, false)
	return Found{v, state}, err
}
