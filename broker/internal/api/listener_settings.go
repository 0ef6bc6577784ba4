package api

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/protocol"
)

// checkListenerSettings refuses a change that this broker's listeners could not take up, to its
// own settings or, with no name, to the cluster's. The controller cannot tell: the ports and files are here.
func (c *call) checkListenerSettings(name string, edits []kmsg.IncrementalAlterConfigsRequestResourceConfig) error {
	const kind = kmsg.ConfigResourceTypeBroker
	values := make(map[string]string)
	var altered []string
	if c.Header.Key == kmsg.IncrementalAlterConfigs.Int16() {
		maps.Copy(values, c.image.Configs(kind, name))
	} else {
		// AlterConfigs deletes the keys that it leaves out.
		altered = slices.Collect(maps.Keys(c.image.Configs(kind, name)))
	}
	for _, edit := range edits {
		altered = append(altered, edit.Name)
	}
	if !slices.ContainsFunc(altered, concernsListeners) {
		return nil
	}
	settings := c.Settings()
	var err error
	for _, edit := range edits {
		if values, err = settings.Alter(kind, values, edit.Op, edit.Name, edit.Value); err != nil {
			return err
		}
	}
	if err := settings.Check(kind, name, values); err != nil {
		return err
	}
	next := settings.WithDynamic(c.image.Configs(kind, ""), values)
	if name == "" {
		next = settings.WithDynamic(values, c.image.Configs(kind, strconv.Itoa(int(c.NodeID))))
	}
	if next, err = next.Filled(); err != nil {
		return protocol.Errorf(kerr.InvalidRequest, "%w", err)
	}
	if err := cmp.Or(next.CheckListeners(), next.CheckListenerKeys(), c.Server.Check(next, altered)); err != nil {
		c.Logger.Warn().Err(err).Msg("refused an alteration that a listener could not take up")
		return protocol.Errorf(kerr.InvalidRequest, "%w", next.RedactRefusal(err))
	}
	// Altering a store's location to the same path is how Kafka is told of a renewed
	// file. It changes no setting, so the controller will have nothing to pass on.
	c.Server.Stores().Reload()
	return nil
}

func concernsListeners(key string) bool {
	return config.IsSecurityKey(key) || configprovider.IsKey(key) || strings.HasPrefix(key, "listener") || key == "max.connections.per.ip.overrides"
}
