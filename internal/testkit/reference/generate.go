package reference

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Generate returns the text of a script of random requests at random versions,
// the same for the same seed. It keeps no model of the broker: most requests are
// plausible, some are not, and Kafka says what each should get.
func Generate(seed uint64, steps int) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), sequences: map[string]int{}, joined: map[string]bool{}}
	fmt.Fprintf(&g.text, "%sSeed %d\n", titleMark, seed)
	// $a may grow, $b and $c come and go, and $p and $q stay as they are.
	g.line("given CreateTopics Topic=$a NumPartitions=2 Topic=$b NumPartitions=2 Topic=$p Topic=$q")
	g.line("given alice: InitProducerID")
	g.line("given bob: InitProducerID")
	g.beginTransactions()
	g.beginConsumerGroups()
	g.beginShareGroups()
	g.beginStreamsGroups()
	moves := []func(){
		g.produce, g.produce, g.produce, g.produceInSequence, g.produceInSequence, g.fetch, g.fetch, g.fetch,
		g.listOffsets, g.listOffsets, g.commit, g.commit, g.fetchOffsets, g.administer, g.administer, g.inspect,
		g.transact, g.transact, g.transact, g.transact, g.transact, g.observeTransactions,
		g.classicGroup, g.classicGroup, g.classicGroup,
		g.consumerGroup, g.consumerGroup, g.consumerGroup, g.consumerGroup, g.consumerGroup, g.migrate, g.migrate, g.pattern,
		g.shareGroup, g.shareGroup, g.shareGroup, g.shareOffsets, g.queue, g.queue,
		g.streamsGroup, g.streamsGroup, g.streamsGroup, g.streamsGroup,
	}
	for range steps {
		moves[g.IntN(len(moves))]()
	}
	return g.text.String()
}

// These keep a slow play from running into a timeout.
const (
	longTransactions = "TransactionTimeoutMillis=600000"
	longSessions     = "SessionTimeoutMillis=600000 RebalanceTimeoutMillis=600000"
)

type generator struct {
	*rand.Rand
	text      strings.Builder
	records   int            // made so far
	sequences map[string]int // the next one, by producer and partition
	// Each classic group has one member at most, so that no join waits for another.
	members [2]string
	joins   int
	// joined holds the members of the other types of group that have not been made to leave.
	joined map[string]bool
	queued queued
	// topology is that of the streams group $app.
	topology string
}

// line writes a step as it is given.
func (g *generator) line(words ...string) {
	g.text.WriteString(strings.Join(split(strings.Join(words, " "), " "), " ") + "\n")
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// rarely returns one of the choices one time in n, and otherwise nothing.
func (g *generator) rarely(n int, choices ...string) string {
	if g.oneIn(n) {
		return g.pick(choices...)
	}
	return ""
}

// step writes a request at any version from the oldest given.
func (g *generator) step(actor string, api kmsg.Key, oldest int16, words ...string) {
	served := KafkaVersions(api)
	g.stepWithin(actor, api, Range{max(oldest, served.Min), served.Max}, words...)
}

func (g *generator) stepWithin(actor string, api kmsg.Key, versions Range, words ...string) {
	if actor != "" {
		actor += ":"
	}
	g.line(actor, fmt.Sprintf("%s@%d", api.Name(), int(versions.Min)+g.IntN(int(versions.Max-versions.Min)+1)), strings.Join(words, " "))
}

func (g *generator) topic() string { return g.pick("$a", "$a", "$a", "$a", "$b", "$b", "$c") }

// topics returns a subscription.
func (g *generator) topics() string { return g.pick(g.topic(), g.topic()+","+g.topic(), "$a,$b,$c") }

func (g *generator) partition() string {
	return "Topic=" + g.topic() + " Partition=" + g.pick("0", "0", "0", "0", "1", "1", "2")
}

func (g *generator) offset() int { return g.IntN(1 + g.IntN(1+g.records/3)) }

// batch returns the words of a batch of count records.
func (g *generator) batch(count int) string {
	var words []string
	for range count {
		g.records++
		value := g.pick(fmt.Sprint("r", g.records), fmt.Sprint("r", g.records), "null", "x*60")
		words = append(words, fmt.Sprintf("%s%s%s@T+%d", g.pick("", "k:", "l:"), value, g.rarely(6, ";h:v"), g.IntN(50)))
	}
	if g.oneIn(3) {
		words = append(words, g.pick(codecNames[1:]...))
	}
	return strings.Join(words, " ")
}

func (g *generator) produce() {
	flaw := g.rarely(12, " CRC=1", " MaxTimestamp=-1", " NumRecords=9", " PartitionLeaderEpoch=4")
	g.step("", kmsg.Produce, 0, g.pick("", "Acks=1"), g.partition(), "Records=("+g.batch(1+g.IntN(3))+flaw+")")
}

func (g *generator) produceInSequence() {
	producer, partition := g.pick("alice", "bob"), g.partition()
	sequence := g.sequences[producer+partition]
	if g.oneIn(3) { // a retry, recent or not, or a gap
		sequence = max(0, sequence+2*(g.IntN(9)-6))
	} else {
		g.sequences[producer+partition] += 2
	}
	g.step(producer, kmsg.Produce, 7, partition, fmt.Sprintf("Records=(%s seq=%d%s)", g.batch(2), sequence, g.rarely(25, " ProducerEpoch=1")))
}

func (g *generator) fetch() {
	words := []string{g.rarely(2, "IsolationLevel=1"), g.rarely(4, "MaxBytes=1", "MaxBytes=400"), "Topic=" + g.topic()}
	for _, partition := range g.Perm(3)[:1+g.IntN(2)] {
		words = append(words, fmt.Sprintf("Partition=%d FetchOffset=%d", partition, g.offset()),
			g.pick("PartitionMaxBytes=1", "PartitionMaxBytes=300", ""), g.rarely(10, "CurrentLeaderEpoch=0", "CurrentLeaderEpoch=1"))
	}
	g.step("", kmsg.Fetch, 0, words...)
}

func (g *generator) listOffsets() {
	partition, at := g.partition(), fmt.Sprintf("T+%d", g.IntN(55))
	latest := "-3"
	if strings.Contains(partition, "$a") {
		latest = at // its markers bear the clock's time, and two may or may not tie
	}
	g.step("", kmsg.ListOffsets, 0, g.rarely(2, "IsolationLevel=1"), partition, "Timestamp="+g.pick("-1", "-2", latest, "-4", at, at, at))
}

func (g *generator) fetchOffsets() {
	g.step("", kmsg.OffsetFetch, 2, "Group="+g.pick("$g0", "$g1", "$txn", "$txn", "$modern", "$mixed", "$solo", "$app"), g.rarely(2, "RequireStable=true"),
		g.pick("Topics=null", "Topic="+g.topic()+" Partitions=0,1"))
}

func (g *generator) administer() {
	topic, group := g.topic(), g.pick("$g0", "$g1", "$txn", "$modern", "$mixed", "$solo", "$crowd", "$reset", "$app")
	switch g.IntN(9) {
	case 0, 1:
		g.step("", kmsg.CreateTopics, 0, "Topic="+topic, "NumPartitions="+g.pick("1", "3"), "mask=Configs")
	case 2:
		g.step("", kmsg.DeleteTopics, 0, "TopicNames="+g.pick("$b", "$c"))
	case 3:
		g.step("", kmsg.CreatePartitions, 0, "Topic="+topic, "Count="+g.pick("2", "3"))
	case 4, 5:
		// Not from under a transaction, which is the difference stable-offset.
		g.step("", kmsg.DeleteRecords, 0, "Topic="+g.pick("$b", "$b", "$c"), "Partition="+g.pick("0", "1"), fmt.Sprint("Offset=", g.offset()-1))
	case 6:
		g.step("", kmsg.IncrementalAlterConfigs, 0, "ResourceType=TOPIC ResourceName="+topic, g.pick(
			"Name=max.message.bytes Value=150", "Name=max.message.bytes Op=DELETE", "Name=compression.type Value=uncompressed"))
	case 7:
		g.step("", kmsg.DeleteGroups, 0, "Groups="+group)
	default:
		g.step("", kmsg.OffsetDelete, 0, "Group="+group, g.partition())
	}
}

func (g *generator) inspect() {
	switch g.IntN(5) {
	case 0:
		g.step("", kmsg.Metadata, 4, "Topic="+g.topic())
	case 1:
		g.step("", kmsg.DescribeGroups, 0, "Groups=$g0,$g1,$mixed")
	case 2:
		g.step("", kmsg.ListGroups, 0, "mine=Groups")
	case 3:
		g.step("", kmsg.OffsetForLeaderEpoch, 0, g.partition(), "LeaderEpoch="+g.pick("0", "1"))
	default:
		g.step("", kmsg.DescribeProducers, 0, "Topic="+g.topic(), "Partitions=0,1")
	}
}
