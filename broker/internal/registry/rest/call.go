package rest

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// call is a request on its way through a handler.
type call struct {
	Call
	visible catalog.Visible
	query   url.Values
	path    pathParameters
	// context is the one that the path begins with, if inContext says that it does.
	context   string
	inContext bool
	// release is set once the request has been admitted.
	release func()
}

type pathParameters struct{ subject, version, id string }

// qualify puts a subject or a prefix in the path's context, unless it names its own.
func (c *call) qualify(name string) string {
	if strings.HasPrefix(name, ":.") || strings.HasPrefix(name, catalog.AllContexts) {
		return name
	}
	return c.context + name
}

// scope returns the path's subject or context as it stands, which is what a config or a mode belongs to.
func (c *call) scope() string { return catalog.Normalize(c.qualify(c.path.subject)) }

// subject returns the current state and the path's subject, or what that is an
// alias of. The sender must have the rights to both.
func (c *call) subject(rights ...registry.Right) (*catalog.State, string, error) {
	named := c.scope()
	if err := c.authorize(named, rights...); err != nil {
		return nil, "", err
	}
	state, err := c.Registry.Current(c)
	if err != nil {
		return nil, "", err
	}
	subject := state.Dealias(named)
	if subject != named && c.authorize(subject, rights...) != nil {
		return nil, "", catalog.Errorf(catalog.Forbidden, "Subject '%.300s' is an alias of one for which %s lacks the right", named, c.Session.Principal)
	}
	return state, subject, nil
}

func (c *call) authorize(subject string, rights ...registry.Right) error {
	for _, right := range rights {
		if err := c.Registry.Authorize(c, c.Session, right, subject); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) change(change catalog.Change) (catalog.Result, error) {
	return c.Registry.Change(c, c.Session, change)
}

// flag takes any other word for false, as Java does.
func (c *call) flag(name string) bool { return strings.EqualFold(c.query.Get(name), "true") }

func (c *call) versionNumber() (int32, error) {
	text := strings.TrimSpace(c.path.version)
	if strings.EqualFold(text, "latest") {
		return catalog.Latest, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 && int32(number) != catalog.Latest {
		return 0, catalog.Errorf(catalog.InvalidVersion, "The specified version '%.100s' is not a valid version id: give a number from 1, or latest", text)
	}
	return int32(number), nil
}

// page returns the part of a list that offset and limit ask for, never as null.
func page[T any](c *call, items []T) (any, error) {
	offset, limit := 0, 0
	for name, into := range map[string]*int{"offset": &offset, "limit": &limit} {
		if text := c.query.Get(name); text != "" {
			var err error
			if *into, err = strconv.Atoi(text); err != nil || offset < 0 {
				return nil, catalog.Errorf(http.StatusBadRequest, "The parameter %s cannot be %.100q", name, text)
			}
		}
	}
	if items = items[min(offset, len(items)):]; limit > 0 {
		items = items[:min(limit, len(items))]
	}
	if items == nil {
		items = []T{}
	}
	return items, nil
}

// entity is a version as the API shows it. Each route leaves out what its own path says.
type entity struct {
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitempty"`
	ID      *int32 `json:"id,omitempty"`
	GUID    string `json:"guid"`
	catalog.Schema
	MaxID     int32    `json:"maxId,omitempty"`
	Timestamp int64    `json:"ts,omitempty"`
	Deleted   *bool    `json:"deleted,omitempty"`
	Aliases   []string `json:"aliases,omitempty"`
}

func entityOf(v *catalog.Version) entity {
	return entity{Subject: v.Subject, Version: v.Number, ID: &v.ID, GUID: v.GUID.String(), Schema: v.Schema, Timestamp: v.Timestamp, Deleted: &v.Deleted}
}

// show returns a version in the form that the parameters ask for.
func (c *call) show(state *catalog.State, v *catalog.Version) (shown entity, err error) {
	if err := c.checkFormat(); err != nil {
		return shown, err
	}
	shown = entityOf(v)
	// The second spelling is that of Confluent's Python client.
	if c.query.Get("referenceFormat") == "qualified" || c.query.Get("reference_format") == "qualified" {
		shown.References = nil
		for _, reference := range v.References {
			reference.Subject = catalog.Beside(v.Subject, reference.Subject)
			shown.References = append(shown.References, reference)
		}
	}
	shown.Text, err = state.Format(v, c.format(), c.visible)
	return shown, err
}

func (c *call) format() string { return strings.ToLower(strings.TrimSpace(c.query.Get("format"))) }

func (c *call) checkFormat() error {
	switch {
	case c.query.Get("findTags") != "":
		return unsupported("findTags")
	case strings.HasPrefix(c.format(), "logical"):
		return unsupported("format=logical")
	}
	return nil
}
