package checkpoint

import (
	"errors"
	"strings"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

const topicIDPrefix = "version: 0\ntopic_id: "

// EncodeTopicID returns the content of partition.metadata.
func EncodeTopicID(id protocol.UUID) []byte { return []byte(topicIDPrefix + id.String()) }

// DecodeTopicID undoes [EncodeTopicID].
func DecodeTopicID(data []byte) (protocol.UUID, error) {
	text, ok := strings.CutPrefix(strings.ReplaceAll(string(data), "\r\n", "\n"), topicIDPrefix)
	if !ok {
		return protocol.UUID{}, errors.New("expected version 0 and a topic id")
	}
	return protocol.ParseUUID(strings.TrimSpace(text))
}

// ReadTopicID returns the id of the topic that the directory belongs to, from
// either of the files that hold it.
func ReadTopicID(d diskio.Dir) (id protocol.UUID, ok bool, err error) {
	if id, ok, err = diskio.ReadOptional(d, format.TopicIDFile, DecodeTopicID); ok || err != nil {
		return id, ok, err
	}
	saved, ok, err := diskio.ReadOptional(d, format.CheckpointFile, Decode)
	return saved.TopicID, ok, err
}
