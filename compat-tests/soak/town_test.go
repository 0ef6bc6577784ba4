package soak

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// The topics that last. Records keep arriving in the first, and none in the last.
const (
	street = "street"
	ledger = "ledger"
	quiet  = "quiet"
)

// town is what stays while visitors come and go. Its residents matter as much
// as they do: a connection or a group that lasts can collect what has gone.
type town struct {
	t        *testing.T
	brokers  []broker
	addrs    []string
	client   *kgo.Client
	admin    *kadm.Client
	streetID [16]byte
	// quietPartitions has the one that each broker leads.
	quietPartitions map[int32]int32
	// residents, one for each kind of group, read the street and every passing topic.
	residents []*kgo.Client
	// sightings maps a topic to a chan *kgo.Client, for those who have read from it.
	sightings sync.Map

	mu     sync.Mutex
	visits map[string]int
}

func newTown(t *testing.T, brokers []broker) *town {
	w := &town{t: t, brokers: brokers, quietPartitions: map[int32]int32{}, visits: map[string]int{}}
	for _, b := range brokers {
		w.addrs = append(w.addrs, b.Addr)
	}
	w.client = rig.Client(t, w.addrs, kgo.DefaultProduceTopic(street))
	w.admin = kadm.NewClient(w.client)
	created, err := w.admin.CreateTopic(t.Context(), 3, -1, nil, street)
	require.NoError(t, err)
	w.streetID = created.ID
	w.createQuietTopic()
	_, err = w.admin.CreateTopic(t.Context(), 3, -1, map[string]*string{"cleanup.policy": new("compact")}, ledger)
	require.NoError(t, err)
	altered, err := (&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "resident-share",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}}).RequestWith(t.Context(), w.client)
	require.NoError(t, err)
	require.Zero(t, altered.Resources[0].ErrorCode)

	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	for kind, join := range groupKinds {
		resident := rig.Client(t, w.addrs, append(join("resident-"+kind), kgo.ConsumeTopics(street), kgo.FetchMaxWait(time.Second))...)
		w.residents = append(w.residents, resident)
		reading.Go(func() { w.read(resident) })
	}
	return w
}

func (w *town) createQuietTopic() {
	topic := kmsg.CreateTopicsRequestTopic{Topic: quiet, NumPartitions: -1, ReplicationFactor: -1}
	for i, b := range w.brokers {
		w.quietPartitions[b.ID] = int32(i)
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: []int32{b.ID}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(w.t.Context(), w.client)
	require.NoError(w.t, err)
	require.Zero(w.t, response.Topics[0].ErrorCode)
}

var groupKinds = map[string]func(group string) []kgo.Opt{
	"classic": func(group string) []kgo.Opt {
		return []kgo.Opt{kgo.ConsumerGroup(group), kgo.SessionTimeout(3 * time.Second), kgo.HeartbeatInterval(500 * time.Millisecond)}
	},
	"consumer": func(group string) []kgo.Opt { return []kgo.Opt{kgo.ConsumerGroup(group), kgo.ServerSideBalancer()} },
	"share":    func(group string) []kgo.Opt { return []kgo.Opt{kgo.ShareGroup(group)} },
}

// read ignores errors, since topics are deleted under it. A resident that stops
// reading fails the visit that waits to be seen.
func (w *town) read(resident *kgo.Client) {
	for ctx := w.t.Context(); ctx.Err() == nil; {
		resident.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			if seen, ok := w.sightings.Load(record.Topic); ok {
				select {
				case seen.(chan *kgo.Client) <- resident:
				default:
				}
			}
		})
	}
}

// visitor is one kind of coming and going.
type visitor struct {
	name  string
	every time.Duration
	visit func(*visit) error
}

// visit is one visitor's stay. Its name is new, and serves for whatever it makes.
type visit struct {
	*town
	ctx    context.Context
	name   string
	number int
}

// maxStaying bounds the visits of one kind, so that a slow machine gets fewer and not a crowd.
const maxStaying = 12

// open admits these kinds of visitor until shut is called, which waits for the last to leave.
func (w *town) open(kinds ...visitor) (shut func()) {
	open, cancel := context.WithCancel(w.t.Context())
	var traffic sync.WaitGroup
	for _, v := range kinds {
		traffic.Go(func() { w.admit(open, v) })
	}
	return func() {
		cancel()
		traffic.Wait()
	}
}

// admit starts visits until open ends, and waits for the last to leave.
func (w *town) admit(open context.Context, v visitor) {
	var staying sync.WaitGroup
	defer staying.Wait()
	room, ticker := make(chan struct{}, maxStaying), time.NewTicker(v.every)
	defer ticker.Stop()
	for number := 0; ; number++ {
		select {
		case <-open.Done():
			return
		case <-ticker.C:
		}
		room <- struct{}{}
		staying.Go(func() {
			defer func() { <-room }()
			ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
			defer cancel()
			name := fmt.Sprintf("%s-%d", v.name, number)
			if assert.NoError(w.t, v.visit(&visit{w, ctx, name, number}), name) {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.visits[v.name]++
			}
		})
	}
}

func (w *town) report() {
	for _, v := range append(visitors, writer) {
		w.t.Logf("%7d visits: %s", w.visits[v.name], v.name)
		assert.Positive(w.t, w.visits[v.name], v.name)
	}
}

// guest is a client that can vanish without a word.
type guest struct {
	*kgo.Client
	cancel func()

	mu       sync.Mutex
	vanished bool
	sockets  []*net.TCPConn
}

func (v *visit) newGuest(options ...kgo.Opt) (*guest, error) {
	ctx, cancel := context.WithCancel(v.ctx)
	g := &guest{cancel: cancel}
	var err error
	g.Client, err = kgo.NewClient(append(options,
		kgo.SeedBrokers(v.addrs...), kgo.ClientID(v.name), kgo.WithContext(ctx), kgo.Dialer(g.dial),
		kgo.MetadataMinAge(250*time.Millisecond), kgo.FetchMaxWait(time.Second))...)
	return g, err
}

func (g *guest) dial(ctx context.Context, network, address string) (net.Conn, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.vanished {
		return nil, net.ErrClosed
	}
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		g.sockets = append(g.sockets, socket.(*net.TCPConn))
	}
	return socket, err
}

// leave says goodbye, or else resets every connection.
func (g *guest) leave(abruptly bool) {
	if abruptly {
		g.mu.Lock()
		g.vanished = true
		for _, socket := range g.sockets {
			reset(socket)
		}
		g.mu.Unlock()
		g.cancel()
	}
	g.Close()
	g.cancel()
}

// reset takes a socket that may be closed already.
func reset(socket *net.TCPConn) {
	_ = socket.SetLinger(0)
	_ = socket.Close()
}
