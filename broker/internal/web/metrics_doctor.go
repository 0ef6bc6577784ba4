package web

import (
	"slices"
	"strconv"
	"time"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/observe"
)

// collectSurvey covers the groups that this process's brokers coordinate, so that a sum over a cluster counts each once.
func (s *scrape) collectSurvey(own []int32) {
	survey := s.node.Observer.Survey(s)
	survey.Groups = slices.DeleteFunc(survey.Groups, func(g observe.Group) bool { return !slices.Contains(own, g.Coordinator) })
	mirrors := s.mirrors()
	report := doctor.Examine(s, doctor.Case{Survey: survey, Image: s.image, Probe: s.node.Observer.Probe, Mirrors: mirrors, May: s.may})
	s.collectMirrors(mirrors, own)
	s.collectLag(report)
	s.collectFindings(report)
	s.collectOpenTransactions(survey, own)
}

func (s *scrape) collectFindings(report doctor.Report) {
	type series struct {
		kind     doctor.Kind
		severity doctor.Severity
	}
	counts := map[series]float64{}
	for _, kind := range doctor.Kinds() {
		counts[series{kind, doctor.Critical}], counts[series{kind, doctor.Warning}] = 0, 0
	}
	for _, finding := range report.Findings {
		counts[series{finding.Kind, finding.Severity}]++
	}
	for key, count := range counts {
		s.emit("doctor_findings", "The doctor's findings about the cluster, and about the groups that this process coordinates.", count,
			"kind", string(key.kind), "severity", string(key.severity))
	}
}

// collectOpenTransactions asks the partitions and not the coordinators, which do not know of a hanging transaction.
func (s *scrape) collectOpenTransactions(survey *observe.Survey, own []int32) {
	oldest := map[int32]time.Duration{}
	for _, p := range survey.Partitions {
		if p.LastStable < p.HighWatermark.Now() {
			age, _ := p.HighWatermark.Passed(p.LastStable)
			oldest[p.Leader] = max(oldest[p.Leader], age)
		}
	}
	for _, id := range own {
		s.emit("oldest_open_transaction_age_seconds", "How long, at least, a transaction has been open in a partition that the node leads.",
			oldest[id].Seconds(), "node", strconv.Itoa(int(id)))
	}
}
