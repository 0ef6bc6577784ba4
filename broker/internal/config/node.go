package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// Node is the checked form of the keys for identity, roles and addresses.
type Node struct {
	ID                 int32
	ClusterID, Rack    string
	Broker, Controller bool
	LogDirs            []string
	MetadataDir        string
	Listeners          []Listener
	// InterBrokerListener and ControllerListener are names; the second is empty
	// on a lone broker that opens no controller port.
	InterBrokerListener, ControllerListener string
	// Voters maps node ids to the addresses of their controller listeners.
	Voters map[int32]string
	// BootstrapServers are addresses of controllers whose ids are not given.
	BootstrapServers []string
}

func (n *Node) clone() Node {
	clone := *n
	clone.LogDirs = slices.Clone(n.LogDirs)
	clone.Listeners = slices.Clone(n.Listeners)
	clone.Voters = maps.Clone(n.Voters)
	clone.BootstrapServers = slices.Clone(n.BootstrapServers)
	return clone
}

func (s *Settings) readNode() (*Node, error) {
	roles := setting.ProcessRoles.Get(s)
	node := &Node{
		ID:          int32(setting.NodeID.Get(s)),
		ClusterID:   setting.ClusterID.Get(s),
		Rack:        setting.BrokerRack.Get(s),
		Broker:      slices.Contains(roles, "broker"),
		Controller:  slices.Contains(roles, "controller"),
		LogDirs:     setting.LogDirs.Get(s),
		MetadataDir: setting.MetadataLogDir.Get(s),
	}
	if len(roles) == 0 {
		// No roles meant ZooKeeper, whose work the broker now does itself.
		node.Broker, node.Controller = true, true
	}
	for _, read := range []func(*Node) error{s.readDirs, s.readListeners, s.readQuorum} {
		if err := read(node); err != nil {
			return nil, err
		}
	}
	return node, nil
}

func (s *Settings) readDirs(node *Node) error {
	if len(node.LogDirs) == 0 {
		return s.blame("log.dirs", errors.New("must name a directory"))
	}
	for i, dir := range node.LogDirs {
		if slices.ContainsFunc(node.LogDirs[:i], func(other string) bool { return filepath.Clean(other) == filepath.Clean(dir) }) {
			return s.blame("log.dirs", fmt.Errorf("names %q twice", dir))
		}
	}
	if node.MetadataDir == "" {
		node.MetadataDir = node.LogDirs[0]
	}
	return nil
}

func (s *Settings) readQuorum(node *Node) error {
	const voters, bootstrap = "controller.quorum.voters", "controller.quorum.bootstrap.servers"
	for _, entry := range s.items(voters) {
		idText, address, _ := strings.Cut(entry, "@")
		id, err := strconv.ParseInt(idText, 10, 32)
		host, port, ok := splitAddress(address)
		if err != nil || id < 0 || !ok {
			return s.blame(voters, fmt.Errorf("has %q, which is not ID@HOST:PORT", entry))
		}
		if _, repeated := node.Voters[int32(id)]; repeated {
			return s.blame(voters, fmt.Errorf("names node %d twice", id))
		}
		if node.Voters == nil {
			node.Voters = map[int32]string{}
		}
		node.Voters[int32(id)] = net.JoinHostPort(host, strconv.Itoa(port))
	}
	for _, entry := range s.items(bootstrap) {
		if _, address, named := strings.Cut(entry, "://"); named {
			entry = address
		}
		host, port, ok := splitAddress(entry)
		if !ok {
			return s.blame(bootstrap, fmt.Errorf("has %q, which is not HOST:PORT", entry))
		}
		node.BootstrapServers = append(node.BootstrapServers, net.JoinHostPort(host, strconv.Itoa(port)))
	}

	_, votes := node.Voters[node.ID]
	listens := slices.ContainsFunc(node.Listeners, func(l Listener) bool { return l.Controller })
	switch alone := node.Broker && node.Controller && len(node.Voters) <= 1; {
	case node.Controller && len(node.Voters) > 0 && !votes:
		return s.blame(voters, fmt.Errorf("leaves out this controller, whose node.id is %d", node.ID))
	case !node.Controller && votes:
		return s.blame(voters, fmt.Errorf("names node %d, whose process.roles has no controller", node.ID))
	case !node.Controller && len(node.Voters)+len(node.BootstrapServers) == 0:
		return s.blame("process.roles", errors.New("has no controller, so "+voters+" must name one"))
	case !node.Controller && listens:
		return s.blame("listeners", errors.New("has a controller listener, but process.roles has no controller"))
	case !alone && node.ControllerListener == "":
		return s.blame("controller.listener.names", errors.New("must name the listener that controllers use"))
	case !alone && node.Controller && !listens:
		return s.blame("listeners", fmt.Errorf("lacks the controller listener %s", node.ControllerListener))
	case alone && !listens:
		node.ControllerListener, node.Voters, node.BootstrapServers = "", nil, nil
	}
	return nil
}

// blame puts a key, and the place where it was set, before an error about it.
func (s *Settings) blame(key string, err error) error {
	if v, set := s.static[key]; set {
		return fmt.Errorf("%s: %s %w", v.origin, key, err)
	}
	return fmt.Errorf("%s %w", key, err)
}
