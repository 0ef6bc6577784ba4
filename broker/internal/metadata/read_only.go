package metadata

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// WriteRefusal returns the answer to a write to a topic that is [Topic.ReadOnly]. No client retries it.
func (m *Image) WriteRefusal(topic *Topic) error {
	name := "NAME"
	if mirror := m.MirrorByID(topic.Mirroring.MirrorID); mirror != nil {
		name = mirror.Name
	}
	return protocol.Errorf(kerr.PolicyViolation, "topic %s is read-only while mirror %s copies it; klamm mirror promote %s opens it for writing", topic.Name, name, name)
}
