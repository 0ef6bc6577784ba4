package nemesis

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/testkit/workload"
)

// Patience bounds each wait for a healed cluster, before [Plan.Stretch]. TCP alone may back off for many seconds.
const Patience = time.Minute

// These environment variables narrow a plan's faults, and keep the evidence of a run that passes.
const (
	OnlyVariable = "KLAMM_FAULTS_ONLY"
	KeepVariable = "KLAMM_FAULTS_KEEP"
)

// Plan describes one run.
type Plan struct {
	Duration time.Duration
	Seed     uint64
	Faults   []Fault
	// Unreplicated keeps one copy of each partition, so that no other broker can make up for a cut.
	Unreplicated bool
	// Stretch, if above 1, multiplies every timeout and the length of every fault.
	Stretch int
}

// Parse replaces the plan's duration and seed with those in args, if any, and narrows
// its faults as the environment asks.
func (p Plan) Parse(args []string) (_ Plan, err error) {
	if len(args) > 2 {
		return p, fmt.Errorf("%q is one argument too many", args[2])
	}
	if len(args) > 0 {
		if p.Duration, err = time.ParseDuration(args[0]); err != nil || p.Duration <= 0 {
			return p, fmt.Errorf("%q is not a duration such as 6m", args[0])
		}
	}
	if len(args) > 1 {
		if p.Seed, err = strconv.ParseUint(args[1], 10, 64); err != nil {
			return p, fmt.Errorf("the seed %q is not a whole number", args[1])
		}
	}
	if only := os.Getenv(OnlyVariable); only != "" {
		var faults []Fault
		for name := range strings.SplitSeq(only, ",") {
			at := slices.IndexFunc(p.Faults, func(f Fault) bool { return f.Name == name })
			if at < 0 {
				return p, fmt.Errorf("no fault is named %q", name)
			}
			faults = append(faults, p.Faults[at])
		}
		p.Faults = faults
	}
	return p, nil
}

// Command returns the command line that has a target of compat-tests/run carry out a parsed plan.
func (p Plan) Command(target string) string {
	command := fmt.Sprintf("compat-tests/run %s %v %d", target, p.Duration, p.Seed)
	if only := os.Getenv(OnlyVariable); only != "" {
		return OnlyVariable + "=" + only + " " + command
	}
	return command
}

func (p Plan) stretched(d time.Duration) time.Duration { return d * time.Duration(max(p.Stretch, 1)) }

// Layout returns the number of brokers, and what the clients ask of them.
func (p Plan) Layout() (brokers int, options workload.Options) {
	options = workload.Options{
		Seed: p.Seed, Replicas: 3, MinISR: 2,
		Pace: p.stretched(50 * time.Millisecond), Timeout: p.stretched(4 * time.Second), Lifetime: p.stretched(12 * time.Second),
		Retention: p.stretched(40 * time.Second), DeleteRetention: p.stretched(Patience),
	}
	if p.Unreplicated {
		options.Replicas, options.MinISR = 1, 1
	}
	if p.Seed%2 == 1 {
		return 3, options
	}
	if p.Seed%4 == 0 && !p.Unreplicated {
		options.Replicas, options.MinISR = 4, 3
	}
	return 5, options
}

// Settings returns what one broker of a cluster must be started with.
func (p Plan) Settings(broker Broker, cluster Cluster) map[string]string {
	var voters []string
	for _, voter := range cluster {
		voters = append(voters, fmt.Sprintf("%d@%s:%d", voter.ID(), voter.Host(), ControllerPort))
	}
	_, dir := broker.Disk().Files()
	settings := map[string]string{
		"node.id": broker.String(), "log.dirs": dir, "process.roles": "broker,controller",
		"listeners":                 fmt.Sprintf("PLAINTEXT://%[1]s:%[2]d,CONTROLLER://%[1]s:%[3]d", broker.Host(), ClientPort, ControllerPort),
		"controller.listener.names": "CONTROLLER", "controller.quorum.voters": strings.Join(voters, ","),

		"klamm.log.check.bytes.per.second":                       "67108864",
		"log.cleaner.min.cleanable.ratio":                        "0.1",
		"share.coordinator.snapshot.update.records.per.snapshot": "50",
	}
	// These have the cluster react to a fault within the time that it lasts.
	for key, value := range map[string]int{
		"broker.session.timeout.ms":                       2000,
		"broker.heartbeat.interval.ms":                    400,
		"controller.quorum.election.timeout.ms":           1000,
		"initial.broker.registration.timeout.ms":          600000, // an episode may keep it waiting
		"replica.lag.time.max.ms":                         2000,
		"klamm.disk.timeout.ms":                           2000,
		"replica.socket.timeout.ms":                       3000,
		"replica.fetch.backoff.ms":                        200,
		"replica.fetch.wait.max.ms":                       500,
		"leader.imbalance.check.interval.seconds":         5,
		"klamm.log.check.interval.ms":                     3000,
		"share.coordinator.state.topic.prune.interval.ms": 5000,
	} {
		settings[key] = strconv.Itoa(value * max(p.Stretch, 1))
	}
	_, options := p.Layout()
	maps.Copy(settings, options.Settings())
	return settings
}
