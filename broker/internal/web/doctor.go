package web

import (
	"net/http"
	"strings"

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
		if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, group); err != nil {
			return doctor.Report{}, err
		}
	}
	report := doctor.Examine(v, doctor.Case{Survey: survey, Image: v.image, Probe: v.node.Observer.Probe, Excerpt: v.excerpt, Group: group, May: v.may})
	switch {
	case group == "" || len(report.Groups) > 0:
		return report, nil
	case len(report.Gaps) > 0:
		return report, errorf(http.StatusServiceUnavailable, "no group %.300q was found, but %s", group, strings.Join(report.Gaps, "; "))
	}
	return report, errorf(http.StatusNotFound, "there is no group %.300q", group)
}
