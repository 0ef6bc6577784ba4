package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

const (
	serversKey = "bootstrap.servers"
	// firstContactTimeout is how long a user waits to hear that a source does not answer.
	firstContactTimeout = 15 * time.Second
)

// Create adds a mirror once this broker has reached its source, and returns its status with the topics in place.
func (s *Service) Create(ctx context.Context, request *mirroradmin.Request, visible Visible) ([]mirroradmin.Status, error) {
	mirror := &metadata.Mirror{
		Name: request.Name, ID: protocol.NewUUID(), Client: withServers(request.Client, request.From),
		Topics: request.Topics, Since: request.Since, ACLs: request.ACLs,
	}
	if err := s.checkNew(mirror); err != nil {
		return nil, err
	}
	source, found, err := s.reach(ctx, mirror)
	if err != nil {
		return nil, err
	}
	defer source.release()
	mirror.SourceClusterID = found.clusterID
	if err := s.change(ctx, controller.MirrorChange{MirrorID: mirror.ID, Create: mirror}); err != nil {
		return nil, err
	}
	// The mirror stands, and its follower makes up for whatever fails from here on.
	followed, err := s.followMetadata(ctx, source, found, nil)
	first := notes{LastContact: time.Now(), Topics: followed.troubles}
	if err != nil {
		first.Trouble = err.Error()
	}
	image := s.image()
	reports := s.gather(ctx, image, question{Progress: []protocol.UUID{mirror.ID}})
	return []mirroradmin.Status{describe(image, mirror, reports.progress, first, visible)}, nil
}

func (s *Service) checkNew(mirror *metadata.Mirror) error {
	switch {
	case protocol.CheckTopicName(mirror.Name) != nil:
		return protocol.Errorf(kerr.InvalidRequest, "a mirror's name is made of ASCII letters, digits, '.', '_' and '-', as a topic's is; %.100q is not", mirror.Name)
	case s.image().Mirror(mirror.Name) != nil:
		return protocol.Errorf(kerr.DuplicateResource, "mirror %s already exists; klamm mirror update gives it other credentials", mirror.Name)
	case mirror.Since < 0 || mirror.Since > time.Now().Add(time.Hour).UnixMilli(): // the user's clock may be ahead
		return protocol.Errorf(kerr.InvalidRequest, "a mirror copies from a time that has passed, not from %s", time.UnixMilli(mirror.Since).UTC().Format(time.RFC3339))
	case mirror.ACLs && !s.options.EnforcesACLs:
		return protocol.Errorf(kerr.SecurityDisabled, "copied ACLs would have no effect here")
	}
	return nil
}

// Update gives a mirror other addresses or credentials for the same source, once this broker has reached it with them.
func (s *Service) Update(ctx context.Context, request *mirroradmin.Request) error {
	old, err := s.find(ctx, request.Name)
	if err != nil {
		return err
	}
	mirror, client := *old, request.Client
	switch {
	case old.Finished:
		return protocol.Errorf(kerr.InvalidRequest, "mirror %s has been promoted, and has no source any more", old.Name)
	case client == nil && hasCredentials(old.Client):
		// The server at the new address would be handed them before it has shown which cluster it is.
		return protocol.Errorf(kerr.InvalidRequest, "the credentials of mirror %s are not sent to another address; give them again with --from-config", old.Name)
	case client == nil:
		client = old.Client
	}
	mirror.Client = withServers(client, cmp.Or(request.From, client[serversKey], old.Client[serversKey]))
	source, _, err := s.reach(ctx, &mirror)
	if err != nil {
		return err
	}
	source.release()
	return s.change(ctx, controller.MirrorChange{MirrorID: mirror.ID, Client: mirror.Client})
}

func hasCredentials(client map[string]string) bool {
	_, usesSASL := clientconfig.Protocol(client)
	return usesSASL
}

func withServers(client map[string]string, servers string) map[string]string {
	joined := map[string]string{}
	maps.Copy(joined, client)
	joined[serversKey] = cmp.Or(servers, joined[serversKey])
	return joined
}

// reach tries settings that are not stored yet. The caller releases the client.
func (s *Service) reach(ctx context.Context, mirror *metadata.Mirror) (*remote, survey, error) {
	if strings.Contains(mirror.Client[serversKey], "@") {
		// It is not quoted, since it may hold a password.
		return nil, survey{}, protocol.Errorf(kerr.InvalidRequest, "the source's address is HOST:PORT, with no user in it; --from-config gives the login")
	}
	source, err := s.connect(mirror)
	if err != nil {
		return nil, survey{}, protocol.Errorf(kerr.InvalidRequest, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, firstContactTimeout)
	defer cancel()
	found, err := source.survey(ctx)
	// Kafka may well have this cluster's id, from an import or from a compose file that both have used.
	if err == nil && found.clusterID == s.image().ClusterID() && mirroradmin.CheckServed(ctx, source.client) == nil {
		err = errors.New("it is this very cluster, or a Klamm cluster with its id; -b names the cluster to copy to, and --from the source")
	}
	if err == nil {
		err = source.reachBrokers(ctx, found)
	}
	if err == nil && mirror.ACLs {
		_, err = source.acls(ctx)
	}
	if err != nil {
		source.release()
		// The source's error code would read as this cluster's.
		return nil, found, protocol.Errorf(kerr.InvalidRequest, "broker %d cannot copy from %.200s: %v", s.options.NodeID, mirror.Client[serversKey], err)
	}
	return source, found, nil
}
