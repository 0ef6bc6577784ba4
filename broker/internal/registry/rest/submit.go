package rest

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// submission reads the schema in a request's body.
func (c *call) submission() (catalog.Submission, error) {
	var body struct {
		catalog.Schema
		ID            *catalog.Number   `json:"id"`
		Version       catalog.Number    `json:"version"`
		TagsToAdd     []json.RawMessage `json:"schemaTagsToAdd"`
		TagsToRemove  []json.RawMessage `json:"schemaTagsToRemove"`
		PropagateTags bool              `json:"propagateSchemaTags"`
	}
	if err := cmp.Or(c.decode(&body), c.checkFormat()); err != nil {
		return catalog.Submission{}, err
	}
	if len(body.TagsToAdd)+len(body.TagsToRemove) > 0 || body.PropagateTags {
		return catalog.Submission{}, unsupported("editing a schema's tags; write them into its text or its metadata")
	}
	if body.ID != nil && *body.ID < 0 {
		body.ID = nil
	}
	return catalog.Submission{Schema: body.Schema, ID: (*int32)(body.ID), Version: max(int32(body.Version), catalog.Latest), Normalize: c.flag("normalize")}, nil
}

func (c *call) register() (any, error) {
	rights, force := []registry.Right{registry.Write}, c.flag("force")
	if force {
		// It sets the subject's compatibility aside.
		rights = append(rights, registry.Configure)
	}
	_, subject, err := c.subject(rights...)
	if err != nil {
		return nil, err
	}
	submitted, err := c.submission()
	if err != nil {
		return nil, err
	}
	if submitted.ID != nil {
		// Ids are common to all subjects: choosing one tells whether it is taken, and can use them up.
		if err := c.authorize("", registry.Write); err != nil {
			return nil, err
		}
	}
	result, err := c.change(catalog.Change{Action: catalog.Register, Subject: subject, Submission: submitted, Force: force})
	if err != nil {
		return nil, err
	}
	shown := entity{ID: &result.ID, Version: result.Version, GUID: result.GUID.String(), Schema: *result.Schema}
	if c.format() != "" {
		found, err := c.Registry.Registered(c, subject, result.ID)
		if err != nil {
			return nil, err
		}
		if shown.Text, err = found.State.Format(found.Version, c.format(), c.visible); err != nil {
			return nil, err
		}
	}
	return shown, nil
}

func (c *call) lookUp() (any, error) {
	state, subject, err := c.subject(registry.Read)
	if err != nil {
		return nil, err
	}
	submitted, err := c.submission()
	if err != nil {
		return nil, err
	}
	v, err := state.LookUp(c, subject, submitted, c.flag("deleted"), c.visible)
	if err != nil {
		return nil, err
	}
	return c.show(state, v)
}

func (c *call) checkCompatibility() (any, error) {
	state, subject, err := c.subject(registry.Read)
	if err != nil {
		return nil, err
	}
	var number int32
	if c.path.version != "" {
		if number, err = c.versionNumber(); err != nil {
			return nil, err
		}
	}
	submitted, err := c.submission()
	if err != nil {
		return nil, err
	}
	reasons, err := state.Check(c, subject, number, submitted, c.visible)
	verbose := c.flag("verbose")
	if refusal, ok := errors.AsType[*catalog.Error](err); ok && verbose && refusal.Code == catalog.InvalidSchema {
		reasons, err = []string{refusal.Message}, nil
	}
	verdict := map[string]any{"is_compatible": len(reasons) == 0}
	if verbose {
		verdict["messages"] = append([]string{}, reasons...)
	}
	return verdict, err
}
