package api

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/protocol"
)

// checkListenerSettings refuses a change to this broker's TLS or SASL that its
// listeners could not take up. The controller cannot tell: the files are here.
func (c *call) checkListenerSettings(edits []kmsg.IncrementalAlterConfigsRequestResourceConfig) error {
	if !slices.ContainsFunc(edits, func(edit kmsg.IncrementalAlterConfigsRequestResourceConfig) bool {
		return strings.Contains(edit.Name, "ssl.") || strings.Contains(edit.Name, "sasl.") || strings.Contains(edit.Name, ".reauth.") ||
			configprovider.IsKey(edit.Name)
	}) {
		return nil
	}
	const kind = kmsg.ConfigResourceTypeBroker
	settings, name := c.Settings(), strconv.Itoa(int(c.NodeID))
	values := make(map[string]string)
	if c.Header.Key == kmsg.IncrementalAlterConfigs.Int16() {
		maps.Copy(values, c.image.Configs(kind, name))
	}
	var altered []string
	var err error
	for _, edit := range edits {
		altered = append(altered, edit.Name)
		if values, err = settings.Alter(kind, values, edit.Op, edit.Name, edit.Value); err != nil {
			return err
		}
	}
	if err := settings.Check(kind, name, values); err != nil {
		return err
	}
	next, err := settings.WithDynamic(c.image.Configs(kind, ""), values).Filled()
	if err != nil {
		return protocol.Errorf(kerr.InvalidRequest, "%w", err)
	}
	if err := cmp.Or(next.CheckListenerKeys(), c.Server.Check(next, altered)); err != nil {
		c.Logger.Warn().Err(err).Msg("refused an alteration that a listener could not take up")
		return protocol.Errorf(kerr.InvalidRequest, "%w", next.RedactReply(err))
	}
	// Altering a store's location to the same path is how Kafka is told of a renewed
	// file. It changes no setting, so the controller will have nothing to pass on.
	c.Server.Stores().Reload()
	return nil
}
