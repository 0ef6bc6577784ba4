package web

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
)

const defaultEvents, maxEvents = 1000, 100_000

func init() { enter("GET /api/v1/events", listEvents) }

// listEvents needs Alter. Events name every topic, group and user, and show settings,
// whatever the ACLs on those say; only one who can grant itself any ACL learns nothing by that.
func listEvents(v *visit) (any, error) {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	q := v.query()
	filter := events.Filter{
		Since: q.instant("since"), Until: q.instant("until"), Resource: q.Get("resource"), Limit: int(q.integer("limit", defaultEvents, 1, maxEvents)),
	}
	for name := range strings.SplitSeq(strings.Join(q.Values["kind"], ","), ",") {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(filter.Kinds, name) {
			continue
		}
		if !slices.ContainsFunc(events.Kinds(), func(kind events.Kind) bool { return kind.Is(name) }) {
			q.fail("%.50q is no kind of event, and no family of them; the kinds are %v", name, events.Kinds())
			break
		}
		filter.Kinds = append(filter.Kinds, name)
	}
	if q.err != nil {
		return nil, q.err
	}
	return v.node.Events.Gather(v, filter), nil
}

// instant returns the zero time if the parameter is missing or empty.
func (q *query) instant(name string) time.Time {
	text := q.Get(name)
	if at, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return at
	}
	// JSON, in which it goes to the other nodes, has no year past 9999.
	ms, ok := parseTime(text)
	if !ok || time.UnixMilli(ms).UTC().Year() > 9999 {
		q.fail("%s must be a time in RFC 3339 or in milliseconds since 1970, not %.50q", name, text)
	}
	return time.UnixMilli(ms).UTC()
}
