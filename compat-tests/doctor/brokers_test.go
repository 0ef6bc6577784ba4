package doctor

import (
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

// onSmallDisk is set in the process whose temporary directory is a small tmpfs.
const onSmallDisk = "DOCTOR_ON_SMALL_DISK"

func noise(size int) func(int) *kgo.Record {
	return func(int) *kgo.Record {
		value := make([]byte, size)
		_, _ = rand.Read(value)
		return kgo.SliceRecord(value)
	}
}

var brokerCases = map[string]func(*testing.T){
	"disk-filling": func(t *testing.T) {
		if os.Getenv(onSmallDisk) == "" {
			again := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=64m tmpfs "$TMPDIR" && exec "$@"`,
				"sh", os.Args[0], "-test.v", "-test.run", "^TestDoctor$/^disk-filling$")
			again.Env = append(os.Environ(), onSmallDisk+"=1", "TMPDIR="+t.TempDir())
			output, err := again.CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Contains(t, string(output), "disk-filling found")
			t.Logf("%s", output)
			return
		}
		// Retention cannot help, since the one segment is larger than the disk.
		w := newWard(t, 0)
		w.createTopic(1, 1, "retention.bytes", "1000000")
		w.produce(2, 200*time.Millisecond, noise(20_000))
		w.expect(finding{Kind: "disk-filling", Topic: topic, Evidence: `free of 67.1 MB; .* full in \d+`})
	},

	"under-replicated": func(t *testing.T) {
		w := newWard(t, 0, brokertest.Brokers(3))
		w.createTopic(3, 3)
		w.trickle()
		cluster := testhook.Of(w.cluster)
		require.NoError(t, cluster.Kill(cluster.IDs()[2]))
		w.expect(finding{Kind: "under-replicated", Topic: topic, Evidence: `2 of 3 replicas in sync.*\[3\]`})
	},

	"under-replicated with a partition offline": func(t *testing.T) {
		w := newWard(t, 0, brokertest.Brokers(3))
		w.createTopic(3, 1)
		w.fill(30)
		topics, err := w.admin.ListTopics(t.Context(), topic)
		require.NoError(t, err)
		partitions := topics[topic].Partitions.Sorted()
		lost := partitions[slices.IndexFunc(partitions, func(p kadm.PartitionDetail) bool { return p.Leader == 3 })]
		require.NoError(t, testhook.Of(w.cluster).Kill(lost.Leader))
		r := w.expect(finding{Kind: "under-replicated", Topic: topic, Evidence: `is offline.* 1 of 3 partitions, on brokers \[3\]`}.in(lost.Partition))
		require.Equal(t, "critical", r.Findings[0].Severity)
	},

	"no-controller": func(t *testing.T) {
		w := newWard(t, 0, brokertest.Brokers(3))
		cluster := testhook.Of(w.cluster)
		require.NoError(t, cluster.Stop(2))
		require.NoError(t, cluster.Kill(3))
		w.expect(finding{Kind: "no-controller", Evidence: `2 of 3 brokers are down, \[2 3\]`})
	},

	"throttled": func(t *testing.T) {
		w := newWard(t, 1)
		results, err := w.admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("reports")}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: 2000}},
		}})
		require.NoError(t, err)
		require.NoError(t, results[0].Err)
		w.produce(1, 200*time.Millisecond, noise(2000))
		w.consume(w.member(kgo.ClientID("reports")), quickly)
		w.expect(finding{Kind: "throttled", Group: group, Evidence: `"reports" to its consumer_byte_rate of 2000`}, "falling-behind")
	},

	"a broker that neither leads nor coordinates": func(t *testing.T) {
		w := newWard(t, 0, brokertest.Brokers(3))
		asked := testhook.Of(w.cluster).IDs()[0] // the first broker serves HTTP
		w.createTopic(1, 1)
		w.fill(1)
		w.visit()
		for name, broker := range map[string]int32{topic: asked + 1, "__consumer_offsets": asked + 2} {
			_, err := w.admin.AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{name: {0: {broker}}})
			require.NoError(t, err)
			require.Eventually(t, func() bool {
				topics, err := w.admin.ListTopicsWithInternal(t.Context(), name)
				return err == nil && slices.Equal(topics[name].Partitions[0].Replicas, []int32{broker})
			}, deadline, 200*time.Millisecond)
		}
		w.trickle()
		w.consume(w.member(kgo.DisableAutoCommit()), quickly)
		r := w.expect(about("late-commits", "last commit, of offset 1,").in(0))
		require.Empty(t, r.Gaps)
	},
}
