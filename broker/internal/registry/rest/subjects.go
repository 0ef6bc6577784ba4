package rest

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

func (c *call) listSubjects() (any, error) {
	state, err := c.Registry.Current(c)
	if err != nil {
		return nil, err
	}
	prefix := catalog.AllContexts
	if c.inContext || c.query.Has("subjectPrefix") {
		prefix = c.qualify(c.query.Get("subjectPrefix"))
	}
	var subjects []string
	live := map[string]bool{}
	for v := range state.WithPrefix(prefix) {
		if len(subjects) == 0 || subjects[len(subjects)-1] != v.Subject {
			subjects = append(subjects, v.Subject)
		}
		if !v.Deleted {
			live[v.Subject] = true
		}
	}
	wanted := c.deletionFilter()
	return page(c, slices.DeleteFunc(subjects, func(subject string) bool { return !wanted(!live[subject]) || !c.visible(subject) }))
}

// deletionFilter returns whether the parameters ask for what is soft-deleted, and for what is not.
func (c *call) deletionFilter() func(deleted bool) bool {
	// The second spelling is that of Confluent's Python client.
	only, also := c.flag("deletedOnly") || c.flag("deleted_only"), c.flag("deleted")
	return func(deleted bool) bool { return deleted == only || also && !only }
}

func (c *call) listVersions() (any, error) {
	state, subject, err := c.subject(registry.Read)
	if err != nil {
		return nil, err
	}
	negative, wanted := c.flag("deletedAsNegative"), c.deletionFilter()
	versions, err := state.Versions(subject, negative || wanted(true))
	if err != nil {
		return nil, err
	}
	var numbers []int32
	for _, v := range versions {
		if negative && v.Deleted {
			numbers = append(numbers, -v.Number)
		} else if negative || wanted(v.Deleted) {
			numbers = append(numbers, v.Number)
		}
	}
	return page(c, numbers)
}

func (c *call) findVersion(deleted bool) (*catalog.State, *catalog.Version, error) {
	number, err := c.versionNumber()
	if err != nil {
		return nil, nil, err
	}
	state, subject, err := c.subject(registry.Read)
	if err != nil {
		return nil, nil, err
	}
	v, err := state.Version(subject, number, deleted)
	return state, v, err
}

func (c *call) version() (any, error) {
	state, v, err := c.findVersion(c.flag("deleted"))
	if err != nil {
		return nil, err
	}
	return c.show(state, v)
}

func (c *call) versionText() (any, error) {
	shown, err := c.version()
	if err != nil {
		return nil, err
	}
	return schemaText(shown.(entity).Text), nil
}

func (c *call) referencedBy() (any, error) {
	state, v, err := c.findVersion(true)
	if err != nil {
		return nil, err
	}
	var ids []int32
	for referrer := range state.ReferencedBy(v) {
		if (!referrer.Deleted || c.flag("deleted")) && c.visible(referrer.Subject) {
			ids = append(ids, referrer.ID)
		}
	}
	slices.Sort(ids)
	return page(c, slices.Compact(ids))
}

func (c *call) versionByMetadata() (any, error) {
	state, subject, err := c.subject(registry.Read)
	if err != nil {
		return nil, err
	}
	properties, names, values := map[string]string{}, c.query["key"], c.query["value"]
	for i := range min(len(names), len(values)) {
		properties[names[i]] = values[i]
	}
	v, err := state.WithProperties(subject, properties, c.flag("deleted"))
	if err != nil {
		return nil, err
	}
	return c.show(state, v)
}

func (c *call) deleteSubject() (any, error) {
	_, subject, err := c.subject(registry.Delete)
	if err != nil {
		return nil, err
	}
	result, err := c.change(catalog.Change{Action: catalog.DeleteSubject, Subject: subject, Permanent: c.flag("permanent")})
	return result.Versions, err
}

func (c *call) deleteVersion() (any, error) {
	number, err := c.versionNumber()
	if err != nil {
		return nil, err
	}
	_, subject, err := c.subject(registry.Delete)
	if err != nil {
		return nil, err
	}
	result, err := c.change(catalog.Change{Action: catalog.DeleteVersion, Subject: subject, Version: number, Permanent: c.flag("permanent")})
	if err != nil {
		return nil, err
	}
	return result.Versions[0], nil
}
