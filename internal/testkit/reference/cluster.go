package reference

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// Cluster is running brokers, Kafka's or Klamm's, that scripts are played to.
// Their node ids count from 1, and they are found from the address of node 1.
type Cluster struct {
	// Advertised is the brokers' answer to ApiVersions.
	Advertised map[kmsg.Key]Range
	// Patience bounds each wait for a condition.
	Patience time.Duration

	setup   *Setup
	isKafka bool
	id      string
	nodes   map[int32]string // addresses
	beacon  *beacon          // nil if changes are visible once they are answered
	stage   sync.RWMutex     // held by each play, exclusively if its script is alone
}

// Kafka prepares the Apache Kafka at an address for the scripts of a setup.
func Kafka(setup *Setup, address string) (*Cluster, error) { return open(setup, address, true) }

// Klamm prepares the Klamm at an address for the scripts of a setup.
func Klamm(setup *Setup, address string) (*Cluster, error) { return open(setup, address, false) }

func open(setup *Setup, address string, isKafka bool) (*Cluster, error) {
	c := &Cluster{Patience: time.Minute, setup: setup, isKafka: isKafka, nodes: map[int32]string{firstNode: address}}
	if err := c.discover(); err != nil {
		return nil, fmt.Errorf("discovering the cluster at %s: %w", address, err)
	}
	if err := c.warmUp(); err != nil {
		return nil, fmt.Errorf("warming up the cluster at %s: %w", address, err)
	}
	return c, nil
}

// discover learns what the cluster serves, and waits for all of its brokers.
func (c *Cluster) discover() error {
	p := c.newPlay(nil, 0)
	defer p.close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "reference", "1"
	versions, err := askAsAdmin[*kmsg.ApiVersionsResponse](p, firstNode, request)
	if err != nil {
		return err
	}
	c.Advertised = map[kmsg.Key]Range{}
	for _, api := range versions.ApiKeys {
		c.Advertised[kmsg.Key(api.ApiKey)] = Range{api.MinVersion, api.MaxVersion}
	}
	for wait := c.newWait(); ; {
		metadata, err := askAsAdmin[*kmsg.MetadataResponse](p, firstNode, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
		if err != nil {
			return err
		}
		if len(metadata.Brokers) == c.setup.Brokers && metadata.ClusterID != nil {
			c.id = *metadata.ClusterID
			for _, broker := range metadata.Brokers {
				if broker.NodeID != firstNode {
					c.nodes[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
				}
			}
			return nil
		}
		if !wait.again() {
			return fmt.Errorf("it has %d brokers, not %d", len(metadata.Brokers), c.setup.Brokers)
		}
	}
}

// warmUp has the cluster make its internal topics and hand out producer id 0,
// which a reply could not tell from a field's default.
func (c *Cluster) warmUp() error {
	file, err := Parse("warm-up", `
== Beacon
given CreateTopics Topic=$beacon
== Groups
given FindCoordinator CoordinatorKey=$g
== Transactions
needs EndTxn
given FindCoordinator CoordinatorKey=$x CoordinatorType=1
== Share groups
needs ShareFetch
given FindCoordinator CoordinatorKey=$g:AAAAAAAAAAAAAAAAAAAAAQ:0 CoordinatorType=2
== Producer ids
given InitProducerID`)
	if err != nil {
		return err
	}
	var topic string
	for _, script := range file.Scripts {
		if !c.CanPlay(script) {
			continue
		}
		p := c.newPlay(script, 0)
		if _, err := p.run(); err != nil {
			return err
		}
		if script == file.Scripts[0] {
			topic = p.names.expand("$beacon")
		}
	}
	// A lone Klamm promises that a change is visible once it is answered.
	if c.isKafka || len(c.nodes) > 1 {
		c.beacon = &beacon{topic: topic}
	}
	p := c.newPlay(nil, 0)
	defer p.close()
	return p.awaitMetadata()
}

// CanPlay reports whether the cluster advertises every API that a script uses.
func (c *Cluster) CanPlay(script *Script) bool {
	isMissing := func(api kmsg.Key) bool {
		_, ok := c.Advertised[api]
		return !ok
	}
	return !slices.ContainsFunc(script.needs, isMissing) &&
		!slices.ContainsFunc(script.steps, func(s *step) bool { return s.action != disconnect && isMissing(s.api) })
}

// nodeAt returns the node that listens on a port.
func (c *Cluster) nodeAt(port int32) (int32, bool) {
	for node, address := range c.nodes {
		if _, own, _ := net.SplitHostPort(address); own == strconv.Itoa(int(port)) {
			return node, true
		}
	}
	return 0, false
}

// connect returns an actor's connection to a node. Where the setup has users, an
// actor that bears a user's name logs in as that user.
func (c *Cluster) connect(a *actor, node int32) (*wiretest.Conn, error) {
	if conn := a.conns[node]; conn != nil {
		return conn, nil
	}
	socket, err := net.DialTimeout("tcp", c.nodes[node], c.Patience)
	if err != nil {
		return nil, err
	}
	conn := wiretest.New(socket)
	conn.ClientID = a.name
	a.conns[node] = conn
	if slices.Contains(c.setup.users, a.name) {
		return conn, logIn(conn, a.name)
	}
	return conn, nil
}

func logIn(conn *wiretest.Conn, user string) error {
	_, handshakeErr := conn.Request(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
	response, err := conn.Request(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("\x00" + user + "\x00" + password(user))})
	if err == nil {
		err = kerr.ErrorForCode(response.(*kmsg.SASLAuthenticateResponse).ErrorCode)
	}
	if err = errors.Join(handshakeErr, err); err != nil {
		return fmt.Errorf("logging in as %s: %w", user, err)
	}
	return nil
}
