package rest

import (
	"encoding/json"
	"strings"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// settings returns the current state, if the sender may read the scope's config
// and mode. Those of the whole registry hold for everyone, so everyone may.
func (c *call) settings() (*catalog.State, error) {
	if scope := c.scope(); scope != "" {
		if err := c.authorize(scope, registry.Read); err != nil {
			return nil, err
		}
	}
	return c.Registry.Current(c)
}

// configure makes a change to the path's scope.
func (c *call) configure(change catalog.Change, rights ...registry.Right) (catalog.Result, error) {
	change.Subject = c.scope()
	if err := c.authorize(change.Subject, append(rights, registry.Configure)...); err != nil {
		return catalog.Result{}, err
	}
	return c.change(change)
}

func (c *call) config() (any, error) {
	state, err := c.settings()
	if err != nil {
		return nil, err
	}
	if c.flag("defaultToGlobal") {
		return state.ConfigInEffect(c.scope()), nil
	}
	return state.Config(c.scope())
}

// setConfig calls the level "compatibility", both ways, where the other routes say "compatibilityLevel".
func (c *call) setConfig() (any, error) {
	var patch catalog.ConfigPatch
	if err := c.decode(&patch); err != nil {
		return nil, err
	}
	if level, ok := patch["compatibility"]; ok {
		if string(level) == `""` {
			return nil, catalog.Errorf(catalog.InvalidCompatibility, "Invalid compatibility level: it is empty; null unsets it")
		}
		patch["compatibilityLevel"] = level
	}
	result, err := c.configure(catalog.Change{Action: catalog.SetConfig, Config: patch})
	if err != nil {
		return nil, err
	}
	answer := struct {
		catalog.Config
		Compatibility string `json:"compatibility,omitempty"`
	}{*result.Config, result.Config.Level}
	answer.Level = ""
	return answer, nil
}

func (c *call) deleteConfig() (any, error) {
	result, err := c.configure(catalog.Change{Action: catalog.DeleteConfig})
	return result.Config, err
}

type modeBody struct {
	Mode string `json:"mode,omitempty"`
}

func (c *call) mode() (any, error) {
	state, err := c.settings()
	if err != nil {
		return nil, err
	}
	if c.flag("defaultToGlobal") {
		return modeBody{state.ModeInEffect(c.scope())}, nil
	}
	mode, err := state.Mode(c.scope())
	return modeBody{mode}, err
}

func (c *call) setMode() (any, error) {
	var body struct {
		Mode json.RawMessage `json:"mode"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	change := catalog.Change{Action: catalog.SetMode, Force: c.flag("force")}
	if json.Unmarshal(body.Mode, &change.Mode) != nil || string(body.Mode) == `""` {
		return nil, catalog.Errorf(catalog.InvalidMode, "Invalid mode: the body gives none; null unsets it")
	}
	var rights []registry.Right
	if strings.EqualFold(change.Mode, catalog.Import) && !change.Force {
		// It removes the versions that are soft-deleted.
		rights = append(rights, registry.Delete)
	}
	result, err := c.configure(change, rights...)
	return modeBody{result.Mode}, err
}

func (c *call) deleteMode() (any, error) {
	result, err := c.configure(catalog.Change{Action: catalog.DeleteMode, Recursive: c.flag("recursive")})
	return modeBody{result.Mode}, err
}
