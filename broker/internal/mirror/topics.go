package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// partitionsPerChange keeps an entry of the metadata log small. A topic with more has an entry to itself.
const partitionsPerChange = 2000

// followed is the outcome of following a source's topics once.
type followed struct {
	// intact holds, by name, the topics that were copied before the survey and that it has shown to go on.
	intact map[string]*metadata.Topic
	// troubles says, by name, why a topic is not followed, or not in full.
	troubles map[string]string
}

// followMetadata brings a mirror's ACLs and topics in line with a survey. follower is nil for a user's request.
func (s *Service) followMetadata(ctx context.Context, source *remote, found survey, follower *int32) (followed, error) {
	f := followed{intact: map[string]*metadata.Topic{}, troubles: map[string]string{}}
	if err := s.deleteHidden(ctx, found); err != nil {
		return f, err
	}
	image := s.image()
	mirror := image.MirrorByID(source.mirror.ID)
	if mirror == nil {
		return f, errors.New("the mirror has been deleted")
	}
	base := controller.MirrorChange{MirrorID: mirror.ID, Follower: follower}
	wanted, doubted := f.sort(image, mirror, found)

	var stopErr, aclErr error
	if len(doubted) > 0 {
		stopErr = s.stopLost(ctx, base, source, found, doubted, f.troubles)
	}
	if mirror.ACLs {
		// A topic must not be here before the rules that guard it.
		if aclErr = s.followACLs(ctx, base, source, mirror, wanted); aclErr != nil {
			wanted = slices.DeleteFunc(wanted, func(name string) bool { return f.intact[name] == nil })
		}
	}
	changed, err := s.changedTopics(ctx, image, source, found, wanted, f.troubles)
	for len(changed) > 0 && err == nil {
		count, partitions := 1, changed[0].Partitions
		for ; count < min(len(changed), topicsPerRequest) && partitions+changed[count].Partitions <= partitionsPerChange; count++ {
			partitions += changed[count].Partitions
		}
		change := base
		change.Topics, changed = changed[:count], changed[count:]
		var refused map[string]string
		refused, err = s.options.Forwarder.ChangeMirror(ctx, change)
		maps.Copy(f.troubles, refused)
	}
	return f, cmp.Or(err, aclErr, stopErr)
}

// deleteHidden frees the names of the emptied topics that a reset has left for connected clients. To the user they do not exist.
func (s *Service) deleteHidden(ctx context.Context, found survey) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.Version = request.MaxVersion()
	for name := range found.topics {
		if topic := s.image().Topic(name); s.options.IsHidden(topic) {
			request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: topic.ID})
		}
	}
	if len(request.Topics) == 0 {
		return nil
	}
	_, err := s.options.Forwarder.Ask(ctx, request)
	return err
}

// sort returns the names of the source's topics that are to be copied, and the copies that the source seems to have lost.
func (f followed) sort(image *metadata.Image, mirror *metadata.Mirror, found survey) (wanted []string, doubted map[string]*metadata.Topic) {
	doubted = map[string]*metadata.Topic{}
	for _, local := range image.MirroredTopics(mirror.ID) {
		switch source, exists := found.topics[local.Name]; {
		case local.Mirroring.State != metadata.Copying:
		case exists && continues(source, local):
			f.intact[local.Name] = local
		default:
			doubted[local.Name] = local
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found.topics)) {
		_, promoted := slices.BinarySearch(mirror.Promoted, name)
		switch local := image.Topic(name); {
		case promoted:
		case local == nil, f.intact[name] != nil:
			wanted = append(wanted, name)
		case local.Mirroring != nil && local.Mirroring.MirrorID == mirror.ID:
		case local.ReadOnly():
			f.troubles[name] = "another mirror copies a topic of this name"
		case name == protocol.SchemasTopic:
			f.troubles[name] = "this cluster has schemas of its own, so the schema ids in copied records mean other schemas here, or none"
		default:
			f.troubles[name] = "a topic of this name exists here; delete it to have the source's copied"
		}
	}
	return wanted, doubted
}

func (s *Service) stopLost(
	ctx context.Context, change controller.MirrorChange, source *remote, found survey, doubted map[string]*metadata.Topic, troubles map[string]string,
) error {
	reasons, hidden, err := source.fates(ctx, found, doubted)
	for _, name := range hidden {
		troubles[name] = "the mirror's user lacks Describe on it in the source"
	}
	if len(reasons) == 0 {
		return err
	}
	change.Stop = map[protocol.UUID]string{}
	for name, reason := range reasons {
		change.Stop[doubted[name].ID] = reason
	}
	return s.change(ctx, change)
}

// changedTopics returns the wanted topics that are missing here, or differ in their partitions or settings.
func (s *Service) changedTopics(
	ctx context.Context, image *metadata.Image, source *remote, found survey, wanted []string, troubles map[string]string,
) ([]controller.SourceTopic, error) {
	described, refusals, err := source.settings(ctx, wanted)
	if err != nil {
		return nil, fmt.Errorf("reading the topics' settings: %w", err)
	}
	translator := newTranslator(s.options.Settings())
	var changed []controller.SourceTopic
	for _, name := range wanted {
		topic, local, current := found.topics[name], image.Topic(name), image.Configs(kmsg.ConfigResourceTypeTopic, name)
		remark, err := "", refusals[name]
		if err == nil && len(described[name]) == 0 {
			err = errors.New("the source does not tell its settings")
		}
		if err == nil {
			topic.Settings, remark, err = translator.translate(name, described[name])
		}
		if err != nil {
			// A topic that is here already still gains its partitions.
			topic.Settings, remark = current, err.Error()
		}
		if remark != "" {
			troubles[name] = remark
		}
		if local == nil && err == nil || local != nil && (int(topic.Partitions) > len(local.Partitions) || !maps.Equal(topic.Over(current), current)) {
			changed = append(changed, topic)
		}
	}
	return changed, nil
}

// Claims reports whether a topic must not be created on first use, since it would then keep a mirror from
// copying the source's. That is so if a pattern names it, or if the source of a mirror of all topics may have it.
func (s *Service) Claims(ctx context.Context, topic string) (mirrorName string, claimed bool) {
	for mirror := range s.image().Mirrors() {
		if _, promoted := slices.BinarySearch(mirror.Promoted, topic); promoted || mirror.Finished || isInternal(topic) {
			continue
		}
		source, err := s.sourceOf(mirror.ID)
		if err != nil || source.selects(topic) && (len(mirror.Topics) > 0 && topic != protocol.SchemasTopic || !source.lacks(ctx, topic)) {
			return mirror.Name, true
		}
	}
	return "", false
}
