package web

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/observe"
)

func init() { enter("GET /metrics", (*visit).metrics) }

// maxLagSeries bounds the pairs of group and topic, whose names clients choose.
const maxLagSeries = 2000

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
	var own []int32
	for _, node := range s.server.options.Nodes() {
		s.collectTraffic(node)
		if node.Replicas != nil {
			s.collectReplicas(node)
			own = append(own, node.NodeID)
		}
	}
	if s.node.Observer != nil {
		s.collectLag(own)
	}
}

// emit takes labels as names and values in turn. A name that ends in _total is a counter's.
func (s *scrape) emit(name, help string, value float64, labels ...string) {
	var names, values []string
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, printable(pair[1]))
	}
	if s.descriptions[name] == nil {
		s.descriptions[name] = prometheus.NewDesc("klamm_"+name, help, names, nil)
	}
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(s.descriptions[name], kind, value, values...)
}

// printable escapes what is not UTF-8 or would drive a terminal, and keeps different names different.
func printable(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

func (s *scrape) collectTraffic(node Node) {
	id, traffic := strconv.Itoa(int(node.NodeID)), &node.Traffic
	for api, count := range traffic.Requests() {
		s.emit("requests_total", "Requests on the client listeners.", float64(count), "node", id, "api", api)
	}
	s.emit("produced_bytes_total", "Bytes of Produce requests.", float64(traffic.ProducedBytes.Load()), "node", id)
	s.emit("consumed_bytes_total", "Bytes of records that Fetch has sent to consumers.", float64(traffic.ConsumedBytes.Load()), "node", id)
	s.emit("replicated_bytes_total", "Bytes of records sent to followers.", float64(traffic.ReplicatedBytes.Load()), "node", id)
	s.emit("connections", "Open connections to the Kafka listeners.", float64(node.Server.Connections()), "node", id)
	s.emit("active_controller", "1 on the node that leads the controllers.", one(node.Cluster.ActiveController()), "node", id)
	s.emit("cluster_version", "The version that the cluster has been upgraded to.", float64(node.Metadata.Image().ClusterVersion()), "node", id)
}

const logDirOnlineHelp = "0 for a log directory that has failed or hangs."

func (s *scrape) collectReplicas(node Node) {
	id, hosted := strconv.Itoa(int(node.NodeID)), node.Replicas.Partitions()
	var leading, short, underMin, offline float64
	for _, partition := range hosted {
		status := partition.Status()
		leading, underMin = leading+one(status.Leading), underMin+one(status.UnderMinISR)
		if state := status.State; state != nil {
			short += one(status.Leading && len(state.ISR) < len(state.Replicas)-len(state.Adding))
			offline += one(status.Err != nil || state.Leader < 0)
		}
	}
	s.emit("replicas", "Replicas on the node.", float64(len(hosted)), "node", id)
	s.emit("leader_partitions", "Partitions that the node leads.", leading, "node", id)
	s.emit("under_replicated_partitions", "Led partitions whose ISR lacks a replica.", short, "node", id)
	s.emit("under_min_isr_partitions", "Led partitions whose ISR is below min.insync.replicas.", underMin, "node", id)
	s.emit("offline_replicas", "Replicas that have failed, or whose partition has no leader.", offline, "node", id)

	if trouble := node.Replicas.DiskTrouble(); trouble.LogsHang() {
		// To measure the logs would be to wait for them.
		for _, dir := range trouble {
			s.emit("log_dir_online", logDirOnlineHelp, one(!dir.Hung()), "node", id, "dir", dir.Path)
		}
		return
	}
	for _, dir := range node.Replicas.Store().Dirs() {
		var used int64
		for _, size := range dir.LogBytes {
			used += size
		}
		labels := []string{"node", id, "dir", dir.Path}
		s.emit("log_dir_online", logDirOnlineHelp, one(dir.Err == nil), labels...)
		s.emit("log_bytes", "Bytes of the logs in a directory.", float64(used), labels...)
		s.emit("disk_size_bytes", "Size of a log directory's disk.", float64(dir.TotalBytes), labels...)
		s.emit("disk_usable_bytes", "Room left on a log directory's disk.", float64(dir.UsableBytes), labels...)
	}
}

// collectLag covers the groups that this process coordinates, so that a sum over a cluster counts each once.
func (s *scrape) collectLag(own []int32) {
	survey := s.node.Observer.Survey(s)
	survey.Groups = slices.DeleteFunc(survey.Groups, func(g observe.Group) bool { return !slices.Contains(own, g.Coordinator) })
	report := doctor.Examine(s, doctor.Case{Survey: survey, Image: s.image, Probe: s.node.Observer.Probe, May: s.may})

	type series struct{ group, topic string }
	records, seconds := map[series]int64{}, map[series]float64{}
	for i, g := range report.Groups {
		// While a group moves between two nodes, both may report it.
		if i > 0 && report.Groups[i-1].Group == g.Group {
			continue
		}
		for _, p := range g.Partitions {
			key := series{g.Group, p.Topic}
			records[key], seconds[key] = records[key]+p.Lag, max(seconds[key], p.LagSeconds)
		}
	}
	worstFirst := slices.SortedFunc(maps.Keys(records), func(a, b series) int {
		return cmp.Or(cmp.Compare(records[b], records[a]), cmp.Compare(a.group, b.group), cmp.Compare(a.topic, b.topic))
	})
	for _, key := range worstFirst[:min(len(worstFirst), maxLagSeries)] {
		s.emit("group_lag_records", "Records that a group has yet to commit.", float64(records[key]), "group", key.group, "topic", key.topic)
		s.emit("group_lag_seconds", "How long a group's oldest uncommitted record has waited.", seconds[key], "group", key.group, "topic", key.topic)
	}
	s.emit("group_lag_omitted", "Pairs of group and topic left out, as those with the least lag.", float64(max(len(worstFirst)-maxLagSeries, 0)))
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
