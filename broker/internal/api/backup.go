package api

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// backupCatchUpPatience outlasts an election.
const backupCatchUpPatience = 3 * time.Second

// answerBackup answers the question of a backup, if a DescribeCluster has one. Every step needs Alter on
// the cluster: a backup gets SCRAM credentials, and can hold up everyone's commits.
func (c *call) answerBackup(request *kmsg.DescribeClusterRequest, response *kmsg.DescribeClusterResponse) error {
	encoded, asked := wire.Get(&request.UnknownTags)
	if !asked {
		return nil
	}
	if err := c.checkBackupRights(kerr.ClusterAuthorizationFailed, kmsg.ACLResourceTypeCluster, clusterResource, kmsg.ACLOperationAlter, kmsg.ACLOperationDescribeConfigs); err != nil {
		return err
	}
	var question wire.Question
	if c.Conn.Listener.Controller || json.Unmarshal(encoded, &question) != nil {
		return protocol.Errorf(kerr.InvalidRequest, "a backup's question must be JSON, and go to a broker")
	}
	answer, err := c.backupStep(question)
	if err != nil {
		return err
	}
	encoded, err = json.Marshal(answer)
	wire.Set(&response.UnknownTags, encoded)
	return err
}

func (c *call) backupStep(question wire.Question) (answer any, err error) {
	switch question.Step {
	case wire.ReadCatalog:
		return c.backupCatalog()
	case wire.ReadLogs:
		return c.backupLogs()
	case wire.ReadGroups:
		return c.backupGroups()
	case wire.PauseCompaction:
		c.pauseCompaction(wire.PauseLength)
	case wire.ResumeCompaction:
		c.pauseCompaction(0)
	case wire.HoldCommits:
		return nil, c.Coordinator.HoldCommits(c, question.Hold)
	case wire.ReleaseCommits:
		return c.releaseCommits(question.Hold), nil
	case wire.CutSources:
		return c.Mirrors.Cuts(c)
	default:
		err = protocol.Errorf(kerr.UnsupportedVersion, "this broker does not know step %.40q of a backup; use the klamm command of its release", question.Step)
	}
	return nil, err
}

func (c *call) checkBackupRights(code *kerr.Error, kind kmsg.ACLResourceType, name string, operations ...kmsg.ACLOperation) error {
	for _, operation := range operations {
		if !c.may(operation, kind, name) {
			return protocol.Errorf(code, "a backup needs %s on %s %.300q, which %s lacks", operation, kind, name, c.Conn.Session.Principal)
		}
	}
	return nil
}

// latestImage has every change that was acknowledged before the call, and no hidden topics.
func (c *call) latestImage() (*metadata.Image, error) {
	select {
	case <-c.Forwarder.CatchUp():
		return c.Hidden.From(c.Metadata.Image(), time.Time{}), nil
	case <-time.After(backupCatchUpPatience):
	case <-c.Done():
	}
	return nil, protocol.Errorf(kerr.RequestTimedOut, "broker %d cannot reach the active controller", c.NodeID)
}

func (c *call) pauseCompaction(length time.Duration) {
	for _, partition := range c.Replicas.Partitions() {
		if log, err := partition.Log(); err == nil && !protocol.IsInternalTopic(partition.ID().Topic) {
			log.PauseCompaction(length)
		}
	}
}

// releaseCommits leaves out a partition that another broker may have coordinated meanwhile.
func (c *call) releaseCommits(hold protocol.UUID) (held []int32) {
	confirmation := replica.NewConfirmation(c)
	for index, leaderEpoch := range c.Coordinator.ReleaseCommits(hold) {
		partition := c.Replicas.Partition(protocol.TopicPartition{Topic: protocol.TransactionStateTopic, Partition: index})
		if partition != nil && confirmation.Leader(partition, leaderEpoch) == nil {
			held = append(held, index)
		}
	}
	return held
}

// backupLogs leaves out a partition that this broker does not lead, or cannot yet speak for.
func (c *call) backupLogs() (logs []wire.Log, err error) {
	c.pauseCompaction(wire.PauseLength)
	confirmation := replica.NewConfirmation(c)
	for _, partition := range c.Replicas.Partitions() {
		id := partition.ID()
		state := c.image.TopicByID(id.TopicID).Partition(id.Partition)
		if state == nil || protocol.IsInternalTopic(id.Topic) || confirmation.Leader(partition, state.LeaderEpoch) != nil {
			continue
		}
		log, err := partition.Log()
		if err != nil {
			continue
		}
		// The count comes first: what the cleaner had done by then, it did for records below the high watermark.
		compactions, offsets := log.Compactions(), log.Offsets()
		latest, err := partition.FindOffset(c, replica.OffsetQuery{Timestamp: replica.Latest, LeaderEpoch: state.LeaderEpoch, Bound: storage.ToHighWatermark})
		if err != nil {
			continue
		}
		sizeBytes, _ := log.Usage()
		logs = append(logs, wire.Log{
			Key: wire.Key{TopicID: id.TopicID, Partition: id.Partition}, LeaderEpoch: state.LeaderEpoch,
			StartOffset: offsets.Start, HighWatermark: latest.Offset, EndOffset: offsets.End, SizeBytes: sizeBytes, Compactions: compactions,
		})
	}
	return logs, nil
}

func (c *call) backupGroups() (answer wire.Groups, err error) {
	image, err := c.latestImage()
	if err != nil {
		return answer, err
	}
	confirmation := replica.NewConfirmation(c)
	for _, partition := range c.Replicas.Partitions() {
		id := partition.ID()
		if id.Topic != protocol.ConsumerOffsetsTopic || confirmation.Leader(partition, replica.AnyEpoch) != nil {
			continue
		}
		groups, err := c.Coordinator.AllOffsets(c, id.Partition)
		if err != nil {
			return answer, err
		}
		for _, group := range groups {
			saved, err := c.backupGroup(image, group)
			if errors.Is(err, kerr.GroupIDNotFound) { // it has just been deleted
				continue
			} else if err != nil {
				return answer, err
			}
			answer.Groups = append(answer.Groups, saved)
		}
		answer.Partitions = append(answer.Partitions, id.Partition)
	}
	return answer, nil
}

func (c *call) backupGroup(image *metadata.Image, group coordinator.GroupOffsets) (archive.Group, error) {
	saved := archive.Group{ID: []byte(group.ID), Share: group.Type == protocol.ShareGroup}
	if err := c.checkBackupRights(kerr.GroupAuthorizationFailed, kmsg.ACLResourceTypeGroup, group.ID, kmsg.ACLOperationDescribe); err != nil {
		return saved, err
	}
	if saved.Share {
		starts, err := c.Coordinator.ShareOffsets(c, group.ID)
		for _, start := range starts {
			saved.Offsets = append(saved.Offsets, archive.Offset{TopicID: start.TopicID, Partition: start.Partition, Offset: start.Offset, LeaderEpoch: -1})
		}
		return saved, err
	}
	for _, committed := range group.Topics {
		topic := image.Topic(committed.Topic)
		if topic == nil {
			continue
		}
		for _, p := range committed.Partitions {
			saved.Offsets = append(saved.Offsets, archive.Offset{
				TopicID: topic.ID, Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: []byte(*p.Metadata),
			})
		}
	}
	return saved, nil
}
