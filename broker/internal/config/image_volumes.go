package config

import (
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

// dataPlaces starts with the volume that the image itself declares.
var dataPlaces = []dataPlace{
	{"/var/lib/kafka/data", []string{"/var/lib/kafka/data", "/var/lib/kafka"}},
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
func (l *loader) placeData() {
	for _, key := range []string{"log.dirs", "log.dir"} {
		if _, set := l.values[key]; set {
			return
		}
	}
	mounted := l.placesOnVolumes()
	own, foreign := l.placesWithData()
	if len(own) > 1 {
		l.fail(imageOrigin, "%s each hold a broker's data; name the one to use in KAFKA_LOG_DIRS", strings.Join(own, " and "))
		return
	}
	dir := slices.Concat(own, foreign, mounted, []string{dataPlaces[0].dir})[0]
	switch {
	case len(own) > 0 && len(foreign) > 0:
		l.warn(imageOrigin, "using the data in %s; %s holds other data, which is left untouched", dir, foreign[0])
	case len(own) > 0 && len(mounted) > 0 && !slices.Contains(mounted, dir):
		l.warn(imageOrigin, "using the data in %s, so the volume for %s is unused; move the data there, or set KAFKA_LOG_DIRS to start afresh", dir, mounted[0])
	}
	l.setDefault("log.dir", dir, imageOrigin)
}

// placesWithData tells Klamm's data from any other, which opening will refuse.
func (l *loader) placesWithData() (own, foreign []string) {
	var dirs []string
	for _, place := range dataPlaces {
		dirs = append(dirs, place.dir)
	}
	named, _ := filepath.Glob(l.root + namedAfterHost) // the pattern is well formed
	for _, match := range named {
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			dirs = append(dirs, "/kafka/"+info.Name())
		}
	}
	for _, dir := range dirs {
		several, _ := filepath.Glob(l.root + dir + "/broker-*")
		switch {
		case dir == path.Clean(trim(l.values["metadata.log.dir"].raw)):
		case datadir.Claimed(l.root+dir) || slices.ContainsFunc(several, datadir.Claimed):
			own = append(own, dir)
		case !datadir.Vacant(l.root + dir):
			foreign = append(foreign, dir)
		}
	}
	return own, foreign
}

// placesOnVolumes returns the places that someone has given a writable volume.
func (l *loader) placesOnVolumes() (dirs []string) {
	// An engine gives every container a nameless volume for the path that the image declares.
	nameless := regexp.MustCompile(`/[0-9a-f]{64}/_data$`)
	table, _ := os.ReadFile(l.root + "/proc/self/mountinfo") // with no table, nothing is mounted
	chosen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 5 {
			source, target, options := fields[3], fields[4], fields[5]
			chosen[target] = strings.HasPrefix(options, "rw") && (target != dataPlaces[0].dir || !nameless.MatchString(source))
			if named, _ := path.Match(namedAfterHost, target); named && chosen[target] {
				dirs = append(dirs, target)
			}
		}
	}
	for _, place := range dataPlaces {
		at := slices.IndexFunc(place.volumes, func(target string) bool { _, mounted := chosen[target]; return mounted })
		if at >= 0 && chosen[place.volumes[at]] {
			dirs = append(dirs, place.dir)
		}
	}
	return dirs
}
