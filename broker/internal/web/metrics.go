package web

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metrics"
)

func init() { enter("GET /metrics", (*visit).metrics) }

// scrape collects the metrics that one visitor may see. Nothing is kept between
// scrapes, so a broker that nobody watches pays only for its counters.
type scrape struct {
	*visit
	descriptions map[string]*prometheus.Desc
	out          chan<- prometheus.Metric
}

func (v *visit) metrics() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil {
		return nil, err
	}
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(&scrape{visit: v, descriptions: map[string]*prometheus.Desc{}},
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(v.response, v.request)
	return nil, nil
}

// Describe implements prometheus.Collector, as one that is not checked in advance.
func (*scrape) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *scrape) Collect(out chan<- prometheus.Metric) {
	s.out = out
	s.collectMemory()
	var brokers []int32
	for _, node := range s.server.options.Nodes() {
		id := strconv.Itoa(int(node.NodeID))
		s.collectRequests(node, id)
		s.collectSecurity(node, id)
		s.collectCluster(node, id)
		if node.Replicas != nil {
			s.collectReplicas(node, id)
			s.collectTopics(node, id, s.collectDisks(node, id))
			s.collectRebalances(node, id)
			s.collectRegistry(node, id)
			brokers = append(brokers, node.NodeID)
		}
	}
	if s.node.Observer != nil {
		s.collectSurvey(brokers)
	}
}

// emit takes labels as names and values in turn. A name that ends in _total is a counter's.
func (s *scrape) emit(name, help string, value float64, labels ...string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	description, values := s.describe(name, help, labels)
	s.out <- prometheus.MustNewConstMetric(description, kind, value, values...)
}

func (s *scrape) emitHistogram(name, help string, d metrics.Distribution, labels ...string) {
	description, values := s.describe(name, help, labels)
	s.out <- prometheus.MustNewConstHistogram(description, d.Count, d.SumSeconds, d.AtMost, values...)
}

func (s *scrape) describe(name, help string, labels []string) (description *prometheus.Desc, values []string) {
	var names []string
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, printable(pair[1]))
	}
	if s.descriptions[name] == nil {
		s.descriptions[name] = prometheus.NewDesc("klamm_"+name, help, names, nil)
	}
	return s.descriptions[name], values
}

// printable escapes what is not UTF-8 or would drive a terminal, and keeps different names different.
func printable(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
