package metadata

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cordoned reports whether a broker is to get no new partitions, because its dynamic
// cordoned.log.dirs is *. Only the broker itself knows whether a list names all its directories.
func (m *Image) Cordoned(brokerID int32) bool {
	return strings.TrimSpace(m.Configs(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(brokerID)))["cordoned.log.dirs"]) == "*"
}
