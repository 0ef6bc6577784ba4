package bootstrap

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/protocol"
)

type initialVoter struct {
	nodeID    int32
	address   string
	directory protocol.UUID
}

func (p *Plan) chooseVoters(flags Flags, node config.Node, address string) error {
	listed := flags.InitialControllers != ""
	switch {
	case flags.Standalone && (listed || flags.NoInitialControllers), listed && flags.NoInitialControllers:
		return errors.New("give only one of --standalone, --initial-controllers and --no-initial-controllers")
	case flags.Standalone && !node.Controller:
		return errors.New("--standalone is for a controller, and process.roles has none")
	case flags.Standalone && len(node.Voters) > 1:
		return errors.New("--standalone is for a sole controller, but controller.quorum.voters lists several")
	case listed && len(node.Voters) > 0:
		return errors.New("--initial-controllers takes the place of controller.quorum.voters; set controller.quorum.bootstrap.servers instead")
	case flags.Standalone && len(node.BootstrapServers) > 0 && len(node.Voters) == 0:
		p.Voters = map[int32]string{node.ID: address}
	case flags.NoInitialControllers:
		p.Observer = node.Controller && len(node.Voters) == 0
	case listed:
		if err := p.listVoters(flags.InitialControllers, node); err != nil {
			return fmt.Errorf("--initial-controllers %w", err)
		}
	}
	if p.Observer && len(node.BootstrapServers) == 0 {
		return errors.New("a controller that is not among the initial ones needs a controller listener, and controller.quorum.bootstrap.servers to find the others")
	}
	return nil
}

func (p *Plan) listVoters(text string, node config.Node) error {
	voters, err := parseVoters(text)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(voters, func(voter initialVoter) bool { return voter.nodeID == node.ID })
	switch {
	case at < 0:
		p.Observer = node.Controller
		return nil
	case !node.Controller || node.ControllerListener == "":
		return fmt.Errorf("names node %d, which is not a controller with a controller listener", node.ID)
	}
	p.DirectoryID, p.Voters = voters[at].directory, map[int32]string{}
	for _, voter := range voters {
		p.Voters[voter.nodeID] = voter.address
	}
	return nil
}

// parseVoters reads ID@HOST:PORT:DIRECTORY, with commas between.
func parseVoters(text string) (voters []initialVoter, err error) {
	seen := map[int32]bool{}
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		idText, rest, _ := strings.Cut(entry, "@")
		colon := strings.LastIndexByte(rest, ':')
		address := rest[:max(colon, 0)]
		id, idErr := strconv.ParseUint(idText, 10, 31)
		host, port, addressErr := net.SplitHostPort(address)
		_, portErr := strconv.ParseUint(port, 10, 16)
		directory, directoryErr := protocol.ParseUUID(rest[colon+1:])
		if errors.Join(idErr, addressErr, portErr, directoryErr) != nil || host == "" || directory.IsZero() {
			return nil, fmt.Errorf("has %q, which is not ID@HOST:PORT:DIRECTORY; kafka-storage random-uuid makes a directory id", entry)
		}
		if seen[int32(id)] {
			return nil, fmt.Errorf("names node %d twice", id)
		}
		seen[int32(id)], voters = true, append(voters, initialVoter{int32(id), address, directory})
	}
	if len(voters) == 0 {
		return nil, errors.New("names no controller")
	}
	return voters, nil
}
