package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
)

// byID treats an id that the sender may not see as one that does not exist.
func (c *call) byID() (registry.Found, error) {
	id, err := strconv.ParseInt(c.path.id, 10, 32)
	if err != nil {
		return registry.Found{}, catalog.Errorf(http.StatusNotFound, "%.100q is not the id of a schema", c.path.id)
	}
	return c.Registry.ByID(c, int32(id), catalog.Normalize(c.qualify(c.query.Get("subject"))), c.visible)
}

// currentByID is byID for what can change about an id, such as its subjects.
func (c *call) currentByID() (registry.Found, error) {
	if _, err := c.Registry.Current(c); err != nil {
		return registry.Found{}, err
	}
	return c.byID()
}

func (c *call) schemaByID() (any, error) {
	find, withMaxID := c.byID, c.flag("fetchMaxId")
	if withMaxID {
		find = c.currentByID
	}
	found, err := find()
	if err != nil {
		return nil, err
	}
	shown, err := c.show(found.State, found.Version)
	if shown.ID = nil; withMaxID {
		shown.MaxID = found.State.MaxID(catalog.ContextOf(found.Subject))
	}
	return shown, err
}

func (c *call) textByID() (any, error) {
	found, err := c.byID()
	if err != nil {
		return nil, err
	}
	shown, err := c.show(found.State, found.Version)
	return schemaText(shown.Text), err
}

type subjectVersion struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (c *call) holders() (holders []subjectVersion, err error) {
	found, err := c.currentByID()
	if err != nil {
		return nil, err
	}
	for _, v := range found.Holders(c.visible) {
		if !v.Deleted || c.flag("deleted") {
			holders = append(holders, subjectVersion{v.Subject, v.Number})
		}
	}
	return holders, nil
}

func (c *call) versionsOfID() (any, error) {
	holders, err := c.holders()
	if err != nil {
		return nil, err
	}
	return page(c, holders)
}

func (c *call) subjectsOfID() (any, error) {
	holders, err := c.holders()
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, holder := range holders {
		subjects = append(subjects, holder.Subject)
	}
	return page(c, slices.Compact(subjects))
}

func (c *call) schemaByGUID() (any, error) {
	guid, ok := catalog.ParseGUID(c.path.id)
	if !ok {
		return nil, catalog.Errorf(catalog.SchemaNotFound, "Schema %.100s not found", c.path.id)
	}
	found, err := c.Registry.ByGUID(c, guid, "", c.visible)
	if err != nil {
		return nil, err
	}
	shown, err := c.show(found.State, found.Version)
	shown.Subject, shown.Version, shown.ID = "", 0, nil
	return shown, err
}

func (c *call) idsOfGUID() (any, error) {
	type contextID struct {
		Context string `json:"context"`
		ID      int32  `json:"id"`
	}
	state, err := c.Registry.Current(c)
	if err != nil {
		return nil, err
	}
	var ids []contextID
	if guid, ok := catalog.ParseGUID(c.path.id); ok {
		for v := range state.WithGUID(guid) {
			if c.visible(v.Subject) {
				ids = append(ids, contextID{catalog.ContextName(catalog.ContextOf(v.Subject)), v.ID})
			}
		}
	}
	slices.SortFunc(ids, func(a, b contextID) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.ID, b.ID)) })
	return page(c, slices.Compact(ids))
}

func (c *call) schemaTypes() (any, error) {
	return []schema.Type{schema.JSON, schema.Protobuf, schema.Avro}, nil
}

func (c *call) listSchemas() (any, error) {
	if c.query.Has("resourceType") || c.query.Has("associationType") || c.query.Has("lifecycle") {
		return nil, unsupported("associations")
	}
	state, err := c.Registry.Current(c)
	if err != nil {
		return nil, err
	}
	prefix := c.qualify(c.query.Get("subjectPrefix"))
	versions := slices.Collect(state.WithPrefix(prefix))
	var aliases map[string][]string
	if c.flag("aliases") {
		aliases = state.Aliases(prefix)
		for _, subject := range slices.Collect(maps.Keys(aliases)) {
			aliases[subject] = slices.DeleteFunc(aliases[subject], func(alias string) bool { return !c.visible(alias) })
			if len(aliases[subject]) > 0 && !catalog.HasPrefix(subject, prefix) {
				more, _ := state.Versions(subject, true) // an alias may stand for nothing yet
				versions = append(versions, more...)
			}
		}
		slices.SortStableFunc(versions, func(a, b *catalog.Version) int { return cmp.Compare(a.Subject, b.Subject) })
	}
	deleted, latestOnly, ruleType := c.flag("deleted"), c.flag("latestOnly"), c.query.Get("ruleType")
	versions = slices.DeleteFunc(versions, func(v *catalog.Version) bool { return v.Deleted && !deleted || !c.visible(v.Subject) })
	var listed []listedVersion
	for i, v := range versions {
		isLatest := i+1 == len(versions) || versions[i+1].Subject != v.Subject
		if (isLatest || !latestOnly) && (ruleType == "" || v.RuleSet.HasType(ruleType)) {
			listed = append(listed, listedVersion{v, aliases[v.Subject]})
		}
	}
	return page(c, listed)
}

// listedVersion becomes an entity only if it is on the page.
type listedVersion struct {
	version *catalog.Version
	aliases []string
}

func (l listedVersion) MarshalJSON() ([]byte, error) {
	shown := entityOf(l.version)
	shown.Aliases = l.aliases
	return json.Marshal(shown)
}
