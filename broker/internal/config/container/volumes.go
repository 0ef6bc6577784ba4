package container

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/datadir"
)

// dataPlace is where one of the usual images keeps its data.
type dataPlace struct {
	dir string
	// volumes are the mount points that put dir on a volume, the innermost first.
	volumes []string
}

// declaredVolume is the one that the image itself declares.
const declaredVolume = "/var/lib/kafka/data"

var dataPlaces = []dataPlace{
	{declaredVolume, []string{declaredVolume, "/var/lib/kafka"}},
	{"/bitnami/kafka/data", []string{"/bitnami/kafka/data", "/bitnami/kafka", "/bitnami"}},
	{"/tmp/kraft-combined-logs", []string{"/tmp/kraft-combined-logs"}},
	{"/tmp/kafka-logs", []string{"/tmp/kafka-logs"}},
	{"/kafka/kafka-logs", []string{"/kafka/kafka-logs", "/kafka"}},
}

// namedAfterHost matches the directories of wurstmeister's image. Klamm makes
// none, since a new container has a new host name.
const namedAfterHost = "/kafka/kafka-logs-*"

// placeData chooses the data directory of a container whose settings name none.
// No variable has a say, so editing one cannot move the data: a directory that
// holds some comes first, then one on a volume that the user mounted.
func (c *Container) placeData() {
	volumes := c.readVolumes()
	for _, key := range []string{"log.dirs", "log.dir"} {
		if dirs, origin := c.Settings.Given(key); origin != "" {
			c.warnOfHiddenVolume(volumes, strings.Split(dirs, ",")...)
			return
		}
	}
	mounted, denied := c.placesOnVolumes(volumes)
	own, foreign := c.placesWithData()
	if len(own) > 1 {
		c.Settings.Fail(imageOrigin, "%s each hold a broker's data; name the one to use in KAFKA_LOG_DIRS", strings.Join(own, " and "))
		return
	}
	dir := slices.Concat(own, foreign, mounted, []string{declaredVolume})[0]
	switch {
	case len(own) > 0 && len(foreign) > 0:
		c.Settings.Warn(imageOrigin, "using the data in %s; %s holds other data, which is left untouched", dir, foreign[0])
	case len(own) > 0 && len(mounted) > 0 && !slices.Contains(mounted, dir):
		c.Settings.Warn(imageOrigin, "using the data in %s, so the volume for %s is unused; move the data there, or set KAFKA_LOG_DIRS to start afresh", dir, mounted[0])
	case len(denied) > 0 && denied[0] != dir && !slices.Contains(mounted, dir):
		c.Settings.Warn(imageOrigin, "user %d cannot write to %s, so the data goes in %s, which is on no volume of yours; "+
			"if that mount is meant for data, change its owner, or the service's user", os.Getuid(), denied[0], dir)
	}
	c.warnOfHiddenVolume(volumes, dir)
	c.Settings.SetDefault("log.dir", dir, imageOrigin)
}

// placesWithData tells Klamm's data from any other, which opening will refuse.
func (c *Container) placesWithData() (own, foreign []string) {
	var dirs []string
	for _, place := range dataPlaces {
		dirs = append(dirs, place.dir)
	}
	named, _ := filepath.Glob(c.Root + namedAfterHost) // the pattern is well formed
	for _, match := range named {
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			dirs = append(dirs, "/kafka/"+info.Name())
		}
	}
	for _, dir := range dirs {
		several, _ := filepath.Glob(c.Root + dir + "/broker-*")
		switch {
		case dir == path.Clean(strings.TrimSpace(c.given("metadata.log.dir"))) &&
			!datadir.HoldsPartitions(c.Root+dir) && !slices.ContainsFunc(several, datadir.HoldsPartitions):
		case datadir.Claimed(c.Root+dir) || slices.ContainsFunc(several, datadir.Claimed):
			own = append(own, dir)
		case !datadir.Vacant(c.Root + dir):
			foreign = append(foreign, dir)
		}
	}
	return own, foreign
}

// readVolumes maps each mount point to whether it is a user's volume, mounted for writing.
func (c *Container) readVolumes() map[string]bool {
	// An engine gives every container a nameless volume for the path that the image declares.
	nameless := regexp.MustCompile(`/[0-9a-f]{64}/_data$`)
	table, _ := os.ReadFile(c.Root + "/proc/self/mountinfo") // with no table, nothing is mounted
	volumes := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 5 {
			source, target, options := fields[3], fields[4], fields[5]
			volumes[target] = strings.HasPrefix(options, "rw") && (target != declaredVolume || !nameless.MatchString(source))
		}
	}
	return volumes
}

// placesOnVolumes returns the places that are on a user's volume, by whether this process may write there.
func (c *Container) placesOnVolumes(volumes map[string]bool) (writable, denied []string) {
	add := func(dir string) {
		if c.Writable(c.Root + dir) {
			writable = append(writable, dir)
		} else {
			denied = append(denied, dir)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(volumes)) {
		if named, _ := path.Match(namedAfterHost, target); named && volumes[target] {
			add(target)
		}
	}
	for _, place := range dataPlaces {
		at := slices.IndexFunc(place.volumes, func(target string) bool { _, mounted := volumes[target]; return mounted })
		if at >= 0 && volumes[place.volumes[at]] {
			add(place.dir)
		}
	}
	return writable, denied
}

// warnOfHiddenVolume speaks up if data goes in the nameless volume, and that is mounted within the user's.
func (c *Container) warnOfHiddenVolume(volumes map[string]bool, dirs ...string) {
	outer := path.Dir(declaredVolume)
	within := func(dir string) bool {
		return strings.HasPrefix(path.Clean(strings.TrimSpace(dir))+"/", declaredVolume+"/")
	}
	if users, mounted := volumes[declaredVolume]; mounted && !users && volumes[outer] && slices.ContainsFunc(dirs, within) {
		c.Settings.Warn(imageOrigin, "the volume at %s gets no data, since the image's nameless volume covers %s; "+
			"mount yours there, or a new container may start empty", outer, declaredVolume)
	}
}
