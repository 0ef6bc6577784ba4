package node

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
)

const (
	// maxSize keeps a slip of the finger from exhausting the machine.
	maxSize = 100
	// dirPrefix and a node id name the directory of one broker among several.
	dirPrefix = "broker-"
)

// layOut returns the settings of each of size nodes.
func layOut(first *config.Settings, size int) ([]*config.Settings, error) {
	node := first.Node()
	if size > maxSize {
		return nil, fmt.Errorf("cannot run %d brokers in one process; the most is %d", size, maxSize)
	}
	for _, dir := range slices.Concat(node.LogDirs, []string{node.MetadataDir}) {
		if err := checkDirectory(dir, node.ID, size); err != nil {
			return nil, err
		}
	}
	if size == 1 {
		return []*config.Settings{first}, nil
	}
	if err := checkPorts(node.Listeners, size); err != nil {
		return nil, err
	}

	var layout []*config.Settings
	for i := range size {
		settings, err := first.With(overridesFor(node, i, size))
		if err != nil {
			return nil, fmt.Errorf("broker %d of %d: %w", i+1, size, err)
		}
		layout = append(layout, settings)
	}
	return layout, nil
}

func overridesFor(first config.Node, i, size int) map[string]string {
	id := strconv.Itoa(int(first.ID) + i)
	var dirs, advertised []string
	for _, dir := range first.LogDirs {
		dirs = append(dirs, filepath.Join(dir, dirPrefix+id))
	}
	listeners := slices.Clone(first.Listeners)
	for at, l := range listeners {
		listeners[at].Port = shift(l.Port, i)
		if l.AdvertisedHost != "" || l.AdvertisedPort != 0 {
			advertised = append(advertised, listenerText(l.Name, l.AdvertisedHost, shift(l.AdvertisedPort, i)))
		}
	}
	overrides := map[string]string{
		"node.id":   id,
		"broker.id": id,
		"log.dirs":  strings.Join(dirs, ","),
		"listeners": listenersText(listeners),
	}
	if first.MetadataDir != first.LogDirs[0] {
		overrides["metadata.log.dir"] = filepath.Join(first.MetadataDir, dirPrefix+id)
	} else {
		overrides["metadata.log.dir"] = dirs[0]
	}
	if advertised != nil {
		overrides["advertised.listeners"] = strings.Join(advertised, ",")
	}
	// A lone broker's file lists at most itself as a voter.
	if l, listens := controllerListener(first); listens && len(first.Voters) <= 1 {
		var voters []string
		for i := range size {
			voters = append(voters, fmt.Sprintf("%d@%s", int(first.ID)+i, localAddress(l.Host, shift(l.Port, i))))
		}
		overrides["controller.quorum.voters"] = strings.Join(voters, ",")
	}
	return overrides
}

func shift(port, by int) int {
	if port == 0 {
		return 0
	}
	return port + by
}

func checkPorts(listeners []config.Listener, size int) error {
	for i, a := range listeners {
		if max(a.Port, a.AdvertisedPort)+size-1 > math.MaxUint16 {
			return fmt.Errorf("%d brokers need as many ports from %d for listener %s, and there are not that many", size, max(a.Port, a.AdvertisedPort), a.Name)
		}
		for _, b := range listeners[:i] {
			sameHost := a.Host == b.Host || a.Host == "" || b.Host == ""
			if sameHost && a.Port != 0 && b.Port != 0 && max(a.Port-b.Port, b.Port-a.Port) < size {
				return fmt.Errorf("with %d brokers, listener %s needs ports %d to %d and listener %s needs %d to %d; move them apart in listeners",
					size, b.Name, b.Port, b.Port+size-1, a.Name, a.Port, a.Port+size-1)
			}
		}
	}
	return nil
}

// checkDirectory refuses a layout that would leave some of a directory's data unread.
func checkDirectory(dir string, firstID int32, size int) error {
	if datadir.Claimed(dir) {
		if size > 1 {
			return fmt.Errorf("data directory %s holds the data of a single broker, which %d brokers would not see; leave out --brokers, or pass another --data-dir", dir, size)
		}
		return nil
	}
	entries, _ := os.ReadDir(dir) // opening the directory reports any fault
	for _, entry := range entries {
		idText, prefixed := strings.CutPrefix(entry.Name(), dirPrefix)
		id, err := strconv.Atoi(idText)
		if !prefixed || err != nil || !datadir.Claimed(filepath.Join(dir, entry.Name())) {
			continue
		}
		if size == 1 || id < int(firstID) || id >= int(firstID)+size {
			return fmt.Errorf("data directory %s holds %s, which this start would not see; pass the --brokers that it was made with, or another --data-dir", dir, entry.Name())
		}
	}
	return nil
}

// withBoundPorts replaces each port 0, so that a restart finds the same ports.
func withBoundPorts(settings *config.Settings, bound []config.Listener) (*config.Settings, error) {
	return settings.With(map[string]string{"listeners": listenersText(bound)})
}

func listenersText(listeners []config.Listener) string {
	var items []string
	for _, l := range listeners {
		items = append(items, listenerText(l.Name, l.Host, l.Port))
	}
	return strings.Join(items, ",")
}

func listenerText(name, host string, port int) string {
	return name + "://" + net.JoinHostPort(host, strconv.Itoa(port))
}
