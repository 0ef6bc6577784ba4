package web

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/observe"
)

func init() {
	enter("GET /api/v1/groups", (*visit).listGroups)
	enter("GET /api/v1/groups/{group}", (*visit).describeGroup)
}

const (
	chartPoints  = 120
	maxChartSpan = 15 * time.Minute
)

type groupView struct {
	doctor.Group
	Coordinator int32            `json:"coordinator"`
	MemberList  []memberView     `json:"memberList"`
	Rebalances  []rebalanceView  `json:"rebalances"`
	LagHistory  []lagPoint       `json:"lagHistory"`
	Findings    []doctor.Finding `json:"findings"`
	Gaps        []string         `json:"gaps,omitempty"`
}

type memberView struct {
	ID         string             `json:"id"`
	InstanceID string             `json:"instanceId"`
	ClientID   string             `json:"clientId"`
	Host       string             `json:"host"`
	Assigned   map[string][]int32 `json:"assigned"`
	// SilentSeconds is set once its heartbeats have stopped.
	SilentSeconds float64 `json:"silentSeconds,omitempty"`
}

type rebalanceView struct {
	AgeSeconds float64 `json:"ageSeconds"`
	Generation int32   `json:"generation"`
	Cause      string  `json:"cause"`
	Member     string  `json:"member"`
	ClientID   string  `json:"clientId"`
	Reason     string  `json:"reason"`
}

type lagPoint struct {
	AgeSeconds float64 `json:"ageSeconds"`
	// Lag is nil where it is unknown.
	Lag *int64 `json:"lag"`
}

// listGroups is the doctor's report without each group's partitions.
func (v *visit) listGroups() (any, error) {
	report, err := v.examine(v.node.Observer.Survey(v), "")
	for i := range report.Groups {
		report.Groups[i].Partitions = []doctor.Partition{}
	}
	return report, err
}

func (v *visit) describeGroup() (any, error) {
	survey, id := v.node.Observer.Survey(v), v.name("group")
	group, err := v.group(survey, id)
	if err != nil {
		return nil, err
	}
	survey.Groups = []observe.Group{*group} // to the doctor, an empty name means all
	report, err := v.examine(survey, id)
	if err != nil {
		return nil, err
	}
	if len(report.Groups) == 0 { // the right to see it has just been taken away
		return nil, errNoGroup(id)
	}
	view := groupView{
		Group: report.Groups[0], Coordinator: group.Coordinator, Findings: report.Findings, Gaps: report.Gaps,
		MemberList: []memberView{}, Rebalances: []rebalanceView{}, LagHistory: lagHistory(report.Groups[0]),
	}
	for _, m := range group.Members {
		member := memberView{m.ID, m.InstanceID, m.ClientID, m.Host, map[string][]int32{}, 0}
		if m.IsSilent() {
			member.SilentSeconds = m.Silence.Round(time.Second).Seconds()
		}
		for _, name := range m.Assigned {
			if v.seesTopic(name.Topic) {
				member.Assigned[name.Topic] = append(member.Assigned[name.Topic], name.Partition)
			}
		}
		view.MemberList = append(view.MemberList, member)
	}
	for _, r := range slices.Backward(group.Rebalances) {
		// A reason is free text that may name any topic, and Kafka writes it only to its log.
		if !v.seesCluster() {
			r.Reason = ""
		}
		view.Rebalances = append(view.Rebalances, rebalanceView{r.Age.Round(time.Millisecond).Seconds(), r.Generation, r.Cause, r.MemberID, r.ClientID, r.Reason})
	}
	return view, nil
}

// lagHistory returns the lag, oldest first, as far back as it is known.
func lagHistory(group doctor.Group) []lagPoint {
	points, span := []lagPoint{}, min(group.HistorySpan(), maxChartSpan)
	step := max(span/chartPoints, time.Second).Round(time.Second)
	for age := span.Truncate(step); age >= 0; age -= step {
		if lag := group.LagAt(age); lag != nil || len(points) > 0 {
			points = append(points, lagPoint{age.Seconds(), lag})
		}
	}
	return points
}
