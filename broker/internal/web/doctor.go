package web

import (
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/observe"
)

func init() {
	enter("GET /api/v1/doctor", func(v *visit) (any, error) {
		return v.examine(v.node.Observer.Survey(v), v.request.URL.Query().Get("group"))
	})
}

// examine returns the doctor's report on one group or, with no name, on the cluster.
func (v *visit) examine(survey *observe.Survey, group string) (doctor.Report, error) {
	if group != "" {
		if _, err := v.group(survey, group); err != nil {
			return doctor.Report{}, err
		}
	}
	return doctor.Examine(v, doctor.Case{Survey: survey, Image: v.image, Probe: v.node.Observer.Probe, Excerpt: v.excerpt, Mirrors: v.mirrors(), Group: group, May: v.may}), nil
}

// group returns a group that the visitor may describe. That there is none is said only if its coordinator has answered.
func (v *visit) group(survey *observe.Survey, id string) (*observe.Group, error) {
	if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, id); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(survey.Groups, func(g observe.Group) bool { return g.ID == id }); i >= 0 {
		return &survey.Groups[i], nil
	}
	if !survey.Covers(v.image, id) {
		return nil, errorf(http.StatusServiceUnavailable, "nothing is known of group %.300q, since its coordinator is down or has yet to load it", id)
	}
	return nil, errNoGroup(id)
}

func errNoGroup(id string) error { return errorf(http.StatusNotFound, "there is no group %.300q", id) }
