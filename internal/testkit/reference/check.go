package reference

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Check plays every round of a script, and returns an error that describes the
// replies that are not the recorded ones. Klamm is allowed its [Differences].
func (c *Cluster) Check(script *Script) error {
	rounds := script.Rounds()
	failures := make([]error, len(rounds))
	var plays sync.WaitGroup
	for i, round := range rounds {
		plays.Go(func() { failures[i] = c.newPlay(script, round).check() })
	}
	plays.Wait()
	return joinRounds(rounds, failures)
}

// CheckDropped plays a script's first round with a version that Kafka 4 has
// dropped in place of the oldest that it serves. The replies must be Kafka's,
// less the fields that the older version lacks. It reports whether the script
// has anything to say about that version.
func (c *Cluster) CheckDropped(script *Script, api kmsg.Key, version int16) (played bool, err error) {
	round := KafkaVersions(api).Min
	if len(script.swept) != 1 || script.swept[0] != api || !script.limits.Has(version) {
		return false, nil
	}
	p := c.newPlay(script, round)
	p.older = map[kmsg.Key]int16{api: version}
	return true, p.check()
}

// Record replaces a script's recordings with Kafka's replies. It then plays the
// script again, and fails if Kafka does not repeat itself.
func (c *Cluster) Record(script *Script) error {
	if err := c.recordOnce(script); err != nil {
		return err
	}
	return c.checkRepeats(script)
}

// Compare records a script on Kafka and checks it on Klamm. Kafka plays it a second
// time only if they disagree, to show whether the script leaves a reply open.
func Compare(kafka, klamm *Cluster, script *Script) error {
	if err := kafka.recordOnce(script); err != nil {
		return err
	}
	if err := klamm.Check(script); err != nil {
		return errors.Join(err, kafka.checkRepeats(script))
	}
	return nil
}

func (c *Cluster) recordOnce(script *Script) error {
	if !c.isKafka {
		return errors.New("only Kafka's replies are recorded")
	}
	rounds := script.Rounds()
	transcripts, failures := make([]*transcript, len(rounds)), make([]error, len(rounds))
	var plays sync.WaitGroup
	for i, round := range rounds {
		plays.Go(func() { transcripts[i], failures[i] = c.newPlay(script, round).run() })
	}
	plays.Wait()
	if err := joinRounds(rounds, failures); err != nil {
		return err
	}
	script.record(transcripts)
	return nil
}

func (c *Cluster) checkRepeats(script *Script) error {
	if err := c.Check(script); err != nil {
		return fmt.Errorf("a second play on Kafka got other replies:\n%w", err)
	}
	return nil
}

func (p *play) check() error {
	played, err := p.run()
	var failures []error
	for _, s := range p.script.steps {
		if got, ok := played.replies[s]; ok {
			failures = append(failures, p.checkReply(s, got))
		}
	}
	return errors.Join(append(failures, err)...)
}

func (p *play) checkReply(s *step, got tree) error {
	want, ok := s.expected(p.round, p.version(s))
	if !ok {
		return fmt.Errorf("%s:%d: %s\n    has no recording", p.script.Path, s.line, s.text)
	}
	var report strings.Builder
	if !p.cluster.isKafka {
		for _, condition := range s.differs {
			if !strings.HasSuffix(condition, "?") && !got.holds(condition) {
				fmt.Fprintf(&report, "\n    %s does not hold in %s", condition, got)
			}
		}
		for _, condition := range s.differs {
			name, _, _ := strings.Cut(strings.Trim(condition, "!?"), "=")
			want, got = want.without(name), got.without(name)
		}
	}
	for _, c := range compare("", want, got) {
		if c.path == "NoReply" || got.index("NoReply") < 0 {
			fmt.Fprintf(&report, "\n    %s%s is %s, not %s", c.path, c.subject(), c.got, c.want)
		}
	}
	if report.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%s:%d: %s%s", p.script.Path, s.line, s.text, report.String())
}

// subject says which item of a list the contrast is in.
func (c contrast) subject() string {
	for _, name := range []string{"Name", "Topic", "Partition", "Group", "MemberID"} {
		if f := c.within.get(name); f.value != "" {
			return " of " + f.value
		}
	}
	return ""
}

// joinRounds reports each failure once, with the rounds that had it.
func joinRounds(rounds []int16, failures []error) error {
	var order []string
	seenIn := map[string][]string{}
	for i, failure := range failures {
		if failure == nil {
			continue
		}
		parts := []error{failure}
		if joined, ok := failure.(interface{ Unwrap() []error }); ok {
			parts = joined.Unwrap()
		}
		for _, part := range parts {
			text := part.Error()
			if seenIn[text] == nil {
				order = append(order, text)
			}
			seenIn[text] = append(seenIn[text], fmt.Sprint(rounds[i]))
		}
	}
	var reports []error
	for _, text := range order {
		reports = append(reports, fmt.Errorf("[v%s] %s", strings.Join(seenIn[text], ","), text))
	}
	return errors.Join(reports...)
}

// Unplayed returns the versions, of those that the cluster advertises and Kafka
// serves, whose replies none of the scripts records.
func (c *Cluster) Unplayed(scripts []*Script) (missing []string) {
	played := map[string]bool{}
	for _, script := range scripts {
		for _, round := range script.Rounds() {
			for _, s := range script.steps {
				if _, ok := s.expected(round, 0); ok && s.rounds.Has(round) {
					played[fmt.Sprintf("%s v%d", s.api.Name(), script.version(s, round))] = true
				}
			}
		}
	}
	for api := range kmsg.Key(kmsg.MaxKey + 1) {
		advertised, ok := c.Advertised[api]
		if !ok {
			continue
		}
		for version := max(advertised.Min, KafkaVersions(api).Min); version <= advertised.Max; version++ {
			if name := fmt.Sprintf("%s v%d", api.Name(), version); !played[name] {
				missing = append(missing, name)
			}
		}
	}
	return missing
}
