// Package peer makes the connections that one node opens to another, with the
// TLS and SASL of the listener that they go to.
//
// A [Dialer] may be called from any goroutine. A [Conn] belongs to one at a
// time, though any may close it.
package peer

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ClientIDPrefix and a node id make the client id of a node's own requests.
const ClientIDPrefix = "klamm-node-"

// Options configure a [Dialer].
type Options struct {
	Settings *config.Settings
	Image    func() *metadata.Image
	// Stores may be nil if no listener has TLS.
	Stores *trust.Stores
	// Dial opens the transport; nil means TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Dialer connects to other nodes.
type Dialer struct {
	options  Options
	node     config.Node
	clientID string
	// setupTimeout bounds connecting and logging in.
	setupTimeout time.Duration

	forBrokers, forControllers credentials

	mutex  sync.Mutex
	idle   map[int32][]*Conn
	pings  map[int32]*ping
	closed bool
}

// NewDialer checks the credentials that the settings give for other nodes.
func NewDialer(options Options) (*Dialer, error) {
	if options.Dial == nil {
		options.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	settings, node := options.Settings, options.Settings.Node()
	d := &Dialer{
		options: options, node: node, clientID: fmt.Sprint(ClientIDPrefix, node.ID),
		setupTimeout: setting.SocketConnectionSetupTimeoutMs.Get(settings),
		idle:         make(map[int32][]*Conn),
		pings:        make(map[int32]*ping),
	}
	hasPeers := !node.Controller || len(node.Voters) > 1
	var err error
	if d.forControllers, err = readCredentials(settings, node.ControllerListener, setting.SASLMechanismControllerProtocol, hasPeers); err != nil {
		return nil, err
	}
	if node.Broker {
		if d.forBrokers, err = readCredentials(settings, node.InterBrokerListener, setting.SASLMechanismInterBrokerProtocol, hasPeers); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Controller connects to a controller listener, logs in, and returns the
// stream whose other end is handed to cluster.Node.ServeConn.
func (d *Dialer) Controller(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.setupTimeout)
	defer cancel()
	conn, err := d.connect(ctx, address, d.forControllers)
	if err != nil {
		return nil, err
	}
	response, err := conn.Request(ctx, new(UpgradeRequest))
	if err == nil {
		err = kerr.ErrorForCode(response.(*UpgradeResponse).ErrorCode)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("joining the controller listener at %s: %w", address, err)
	}
	return conn.stream, nil
}

// Broker opens a connection of the caller's own to a broker's inter-broker
// listener, having checked that it is that broker of this cluster.
func (d *Dialer) Broker(ctx context.Context, brokerID int32) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.setupTimeout)
	defer cancel()
	image := d.options.Image()
	address, err := d.addressOf(image, brokerID)
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(ctx, address, d.forBrokers)
	if err != nil {
		return nil, err
	}
	conn.brokerEpoch = image.Broker(brokerID).Epoch

	// An address can pass to another broker, or another cluster, while we still believe in it.
	request := kmsg.NewPtrApiVersionsRequest()
	request.Version, request.ClientSoftwareName, request.ClientSoftwareVersion = 5, "klamm", "1"
	request.ClusterID, request.NodeID = new(image.ClusterID()), brokerID
	response, err := conn.Request(ctx, request)
	if err == nil && response.(*kmsg.ApiVersionsResponse).ErrorCode != 0 {
		err = protocol.Errorf(kerr.BrokerNotAvailable, "%s is not broker %d of cluster %s", address, brokerID, image.ClusterID())
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (d *Dialer) addressOf(image *metadata.Image, brokerID int32) (string, error) {
	broker := image.Broker(brokerID)
	if broker == nil {
		return "", protocol.Errorf(kerr.BrokerNotAvailable, "broker %d is not registered", brokerID)
	}
	endpoint, found := broker.Endpoint(d.node.InterBrokerListener)
	if !found {
		return "", protocol.Errorf(kerr.BrokerNotAvailable, "broker %d has no listener %s", brokerID, d.node.InterBrokerListener)
	}
	return net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))), nil
}

func (d *Dialer) connect(ctx context.Context, address string, with credentials) (*Conn, error) {
	if with.missing != nil {
		return nil, with.missing
	}
	transport, err := d.options.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	conn := &Conn{
		transport: transport, stream: transport, address: address, mechanism: with.mechanism,
		formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(d.clientID)),
	}
	if with.tls {
		err = conn.secure(ctx, d.options.Stores, with.listener, address)
	}
	if err == nil && with.mechanism != nil {
		err = conn.logIn(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("logging in to listener %s at %s: %w", with.listener, address, err)
	}
	return conn, nil
}
