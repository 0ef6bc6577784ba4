package soak

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

var writer = visitor{"record", 250 * time.Millisecond, (*visit).writeRecord}

var visitors = []visitor{
	{"producer", 750 * time.Millisecond, (*visit).produce},
	{"transaction", 750 * time.Millisecond, (*visit).transact},
	{"topic", 2 * time.Second, (*visit).passingTopic},
	{"classic", 2 * time.Second, func(v *visit) error { return v.passingGroup("classic") }},
	{"consumer", 2 * time.Second, func(v *visit) error { return v.passingGroup("consumer") }},
	{"share", 2 * time.Second, func(v *visit) error { return v.passingGroup("share") }},
	{"connection", 100 * time.Millisecond, (*visit).hangUp},
	{"browser", 750 * time.Millisecond, (*visit).browse},
}

var payload = []byte(strings.Repeat("soak", 250))

func (v *visit) record(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: fmt.Append(nil, v.number%100), Value: payload}
}

func (v *visit) broker() broker { return v.brokers[v.number%len(v.brokers)] }

// variant picks one of count ways to behave, whichever broker is visited.
func (v *visit) variant(count int) int { return v.number / len(v.brokers) % count }

func (v *visit) writeRecord() error { return v.client.ProduceSync(v.ctx, v.record(street)).FirstErr() }

// produce leaves a producer id behind in a compacted topic.
func (v *visit) produce() error {
	g, err := v.newGuest()
	if err != nil {
		return err
	}
	defer g.leave(v.variant(2) == 0)
	return g.ProduceSync(v.ctx, v.record(ledger)).FirstErr()
}

// transact writes a record and an offset, and commits, aborts or vanishes.
func (v *visit) transact() error {
	g, err := v.newGuest(kgo.TransactionalID(v.name), kgo.TransactionTimeout(10*time.Second))
	if err != nil {
		return err
	}
	abandons := v.variant(3) == 0
	defer g.leave(abandons)
	if err := g.BeginTransaction(); err != nil {
		return err
	}
	if err := g.ProduceSync(v.ctx, v.record(ledger)).FirstErr(); err != nil {
		return err
	}
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group = v.name, v.name
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: street, TopicID: v.streetID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{LeaderEpoch: -1}}}}
	if commit.ProducerID, commit.ProducerEpoch, err = g.ProducerID(v.ctx); err != nil {
		return err
	}
	response, err := commit.RequestWith(v.ctx, g)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode); err != nil || abandons {
		return err
	}
	return g.EndTransaction(v.ctx, v.variant(3) == 1)
}

// passingTopic makes a topic, has every resident read it, and deletes it under them.
func (v *visit) passingTopic() error {
	if _, err := v.admin.CreateTopic(v.ctx, 2, -1, map[string]*string{"segment.ms": new("60000"), "retention.ms": new("60000")}, v.name); err != nil {
		return err
	}
	seen := make(chan *kgo.Client, 4*len(v.residents))
	v.sightings.Store(v.name, seen)
	defer v.sightings.Delete(v.name)
	defer v.client.PurgeTopicsFromClient(v.name)
	if err := v.client.ProduceSync(v.ctx, v.record(v.name)).FirstErr(); err != nil {
		return err
	}
	for _, resident := range v.residents {
		resident.AddConsumeTopics(v.name)
		defer resident.PurgeTopicsFromClient(v.name)
	}
	for readers := map[*kgo.Client]bool{}; len(readers) < len(v.residents); {
		select {
		case resident := <-seen:
			readers[resident] = true
		case <-v.ctx.Done():
			return fmt.Errorf("only %d residents read the topic", len(readers))
		}
	}
	_, err := v.admin.DeleteTopic(v.ctx, v.name)
	return err
}

// passingGroup has one member read and leave, and another read and vanish. The
// group is then deleted or left to expire, which a share group never does.
func (v *visit) passingGroup(kind string) error {
	for _, abruptly := range []bool{false, true} {
		member, err := v.newGuest(append(groupKinds[kind](v.name), kgo.ConsumeTopics(street))...)
		if err != nil {
			return err
		}
		if err = member.PollFetches(v.ctx).Err(); err == nil && kind != "share" {
			err = member.CommitUncommittedOffsets(v.ctx)
		}
		if member.leave(abruptly); err != nil {
			return err
		}
	}
	if kind != "share" && v.variant(2) == 0 {
		return nil
	}
	for {
		if _, err := v.admin.DeleteGroup(v.ctx, v.name); !errors.Is(err, kerr.NonEmptyGroup) {
			return err
		}
		<-time.After(time.Second) // for the session to run out
	}
}

// hangUp drops a connection at some awkward moment.
func (v *visit) hangUp() error {
	socket, err := net.Dial("tcp", v.broker().Addr)
	if err != nil {
		return err
	}
	defer socket.Close()
	conn := wiretest.New(socket)
	conn.ClientID = v.name
	metadata := &kmsg.MetadataRequest{Version: 9}
	switch v.variant(5) {
	case 0: // before a word
	case 1: // in the middle of a frame
		_, err = conn.Write([]byte{0, 1, 0, 0, 0, 0, 0, 9})
	case 2: // with a reply on its way
		err = conn.Send(metadata)
	case 3: // after a reply
		_, err = conn.Request(metadata)
	case 4: // in a long poll, which outlasts the run unless the broker notices
		fetch := kmsg.NewPtrFetchRequest()
		fetch.Version, fetch.MaxWaitMillis, fetch.MinBytes = 12, 3_600_000, 1<<20
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.PartitionMaxBytes = v.quietPartitions[v.broker().ID], 1<<20
		fetch.Topics = []kmsg.FetchRequestTopic{{Topic: quiet, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		err = conn.Send(fetch)
		<-time.After(20 * time.Millisecond)
	}
	if v.number%2 == 0 {
		reset(socket.(*net.TCPConn))
	}
	return err
}

var pages = []string{"/", "/api/v1/topics", "/api/v1/groups", "/api/v1/doctor", "/api/v1/topics/" + street + "/records", "/api/v1/topics/" + street + "/tail"}

// browse reads the start of a page on a connection of its own, and goes.
func (v *visit) browse() error {
	request, err := http.NewRequestWithContext(v.ctx, http.MethodGet, v.broker().url+pages[v.variant(len(pages))], nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s: %.200s", request.URL, response.Status, reason)
	}
	_, err = io.ReadFull(response.Body, make([]byte, 1))
	return err
}
