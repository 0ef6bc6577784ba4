package rest

import (
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// apiVersion is the release of Confluent's registry whose API this is. Tools tell by it what they can ask.
const apiVersion = "8.1.0"

func (c *call) root() (any, error) { return struct{}{}, nil }

func (c *call) serverVersion() (any, error) {
	return map[string]string{"version": apiVersion, "commitId": "klamm"}, nil
}

func (c *call) deployment() (any, error) { return map[string][]string{"attributes": {}}, nil }

func (c *call) clusterID() (any, error) {
	clusters := map[string]string{"kafka-cluster": c.ClusterID, "schema-registry-cluster": c.Group}
	return map[string]any{"scope": map[string]any{"path": []string{}, "clusters": clusters}}, nil
}

func (c *call) listContexts() (any, error) {
	state, err := c.Registry.Current(c)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, context := range state.Contexts() {
		name := catalog.ContextName(context)
		known := context == "" || c.visible(context) || catalog.FirstVisible(state.WithPrefix(context), c.visible) != nil
		if known && strings.HasPrefix(name, c.query.Get("contextPrefix")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return page(c, names)
}

func (c *call) deleteContext() (any, error) {
	context := catalog.ContextNamed(c.path.subject)
	if err := c.authorize("", registry.Delete); err != nil {
		return nil, err
	}
	_, err := c.change(catalog.Change{Action: catalog.DeleteContext, Subject: context})
	return noContent{}, err
}
