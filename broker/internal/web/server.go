// Package web serves HTTP: the console, the JSON API, the schema registry, and the routes for operators.
//
// A process has a [Server] for each HTTP port, which works through whichever of its nodes is
// running. It gives no more access than a Kafka port: a request is
// authenticated as one of the listeners would do it, what it reads from or does
// to a log or a group goes through the ordinary Kafka handlers as that
// principal, and what it is shown of a survey is filtered by the same ACLs.
//
// Each group of routes has a file, which enters them from init.
package web

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// readTimeout bounds the arrival of a request, and writeTimeout each write of its answer.
	readTimeout    = 30 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Options configure a [Server].
type Options struct {
	// Address is the HOST:PORT to bind.
	Address string
	// Listen binds it; nil means TCP.
	Listen func(address string) (net.Listener, error)
	// Pprof serves Go's profiles.
	Pprof bool
	// RegistryOnly serves the schema registry at the root, and nothing else.
	RegistryOnly bool
	// Settings are those that the first node starts with.
	Settings *config.Settings
	// Budget is the process's.
	Budget *budget.Budget
	// Nodes returns the nodes of this process that serve clients now.
	Nodes func() []Node
	// Started reports whether the process has finished its start, which includes the seed file.
	Started func() bool
	// Reset returns the cluster to its state at that moment.
	Reset  func(context.Context) error
	Logger zerolog.Logger
}

// Node is a node that serves clients.
type Node struct {
	*api.Handler
	// Running ends when the node begins to stop.
	Running context.Context
	// Recovering says that the node is still opening the logs that it found at its start.
	Recovering bool
	// Rejoining lists the partitions whose ISR the node has yet to get back into after its start.
	Rejoining func() []protocol.TopicPartition
}

// ready reports whether the cluster would send clients to the node, and it has opened its logs.
func (n Node) ready() bool {
	return n.Running.Err() == nil && !n.Recovering && (n.Replicas == nil || n.Metadata.Image().Broker(n.NodeID).Active())
}

// Server is an HTTP port of a process. Its methods may be called from any goroutine.
type Server struct {
	options  Options
	listener net.Listener
	http     http.Server
	hosts    hostPolicy
	// gateName is the listener whose TLS and SASL apply; empty is the strictest.
	gateName string
	// complaints is the log for bad input, which a client must not be able to flood.
	complaints zerolog.Logger
	// mux is built at the first request, which most brokers never get.
	mux func() *http.ServeMux

	idleProducers chan protocol.Producer
	lentProducers producerLoans
	schemaJobs    chan struct{}

	// faultNode is the last node that a fault route worked through, which may since have stopped.
	faultNode atomic.Pointer[Node]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// ErrPortTaken is wrapped by the error for an address that is in use.
var ErrPortTaken = errors.New("is already in use")

// Listen binds the address and begins to answer, before there is any node.
func Listen(options Options) (*Server, error) {
	s := &Server{options: options, gateName: strings.ToUpper(setting.KlammHTTPListener.Get(options.Settings))}
	if s.gateName != "" && !slices.ContainsFunc(options.Settings.Node().Listeners, func(l config.Listener) bool { return l.Name == s.gateName }) {
		return nil, fmt.Errorf("klamm.http.listener is %q, which is not among listeners", s.gateName)
	}
	if options.Listen == nil {
		options.Listen = func(address string) (net.Listener, error) { return net.Listen("tcp", address) }
	}
	socket, err := options.Listen(options.Address)
	what, flag := "HTTP", "--http"
	if options.RegistryOnly {
		what, flag = "the schema registry's port (klamm.registry)", "--registry"
	}
	if server.IsTaken(err) {
		return nil, fmt.Errorf("%s %w, so %s cannot start; choose another port with %s, or pass %[4]s off", options.Address, ErrPortTaken, what, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot bind %s: %w", what, options.Address, err)
	}
	s.listener = &listener{Listener: socket, budget: options.Budget, complaints: &s.complaints, tlsConfig: s.tlsConfig, refused: s.refusedCertificate}
	s.hosts = newHostPolicy(options.Address, socket.Addr(), options.Settings)
	s.idleProducers = make(chan protocol.Producer, maxIdleProducers)
	s.schemaJobs = make(chan struct{}, maxSchemaJobs)
	s.mux = sync.OnceValue(s.newMux)

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.complaints = options.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second})
	s.http = http.Server{
		Handler:        http.HandlerFunc(s.serve),
		ReadTimeout:    readTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       log.New(warnings{s.complaints}, "", 0),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext:    func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState:      s.track,
	}
	s.running.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			options.Logger.Error().Err(err).Msg("HTTP has stopped")
		}
	})
	return s, nil
}

// track lets Close wait for the connections, which http.Server.Close does not.
func (s *Server) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
	case http.StateClosed:
		s.running.Done()
	}
}

// Addr returns the HOST:PORT that is bound.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close ends the requests under way, and returns once their handlers have.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close() // its only error is the listener's, of which nothing follows
	s.running.Wait()
}

// node returns the node to work through: a ready one if there is any.
func (s *Server) node() (Node, bool) {
	nodes := s.options.Nodes()
	if len(nodes) == 0 {
		return Node{}, false
	}
	return nodes[max(slices.IndexFunc(nodes, Node.ready), 0)], true
}

// warnings turns net/http's log lines into ours.
type warnings struct{ logger zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.logger.Warn().Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}
