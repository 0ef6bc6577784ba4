package reference

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// flow is the versions with which a producer speaks one of the two transaction protocols.
type flow struct {
	producer             string
	addsPartitions       bool
	produce, commit, end Range
}

var flows = []flow{
	{"older", true, Range{7, 11}, Range{0, 4}, Range{0, 4}},
	{"newer", false, Range{12, 13}, Range{5, 6}, Range{5, 5}},
}

func (g *generator) beginTransactions() {
	for _, f := range flows {
		g.line("given", f.producer+":", "InitProducerID TransactionalID=$"+f.producer, longTransactions)
	}
}

// transact has a transactional producer take its next step. It keeps to $a, which is never deleted.
//
// A write that the older flow has not announced is refused with either of two codes: Kafka
// verifies the writes of all producers in batches, and words each refusal for the version
// of the batch's last. So those codes are not compared, but what later steps read is.
func (g *generator) transact() {
	f := flows[g.IntN(len(flows))]
	partition := g.pick("0", "1")
	mistake := g.rarely(10, "ProducerEpoch=@+1", "ProducerEpoch=@-1", "ProducerID=@alice")
	announces := f.addsPartitions && !g.oneIn(10)
	switch move := g.IntN(14); {
	case move < 6:
		if announces {
			mistake += g.rarely(10, " Topic=$none Partitions=0")
			g.stepWithin(f.producer, kmsg.AddPartitionsToTxn, Range{0, 3}, mistake, "Topic=$a Partitions="+g.pick(partition, "0,1"))
		}
		if f.addsPartitions && (!announces || mistake != "") {
			g.text.WriteString("await ")
		}
		records := fmt.Sprintf("Records=(%s txn seq=%d)", g.batch(1), g.sequences[f.producer+partition])
		g.stepWithin(f.producer, kmsg.Produce, f.produce, "Topic=$a Partition="+partition, records)
		g.sequences[f.producer+partition]++
	case move < 9:
		group, member := "Group=$txn", ""
		if g.oneIn(2) {
			name := g.pick("ann", "ben")
			group, member = "Group=$modern", "MemberID="+name+" Generation=@"+name+g.rarely(3, "-1", "+1")
		}
		if announces {
			g.step(f.producer, kmsg.AddOffsetsToTxn, 0, group)
		} else if f.addsPartitions {
			mistake += " mask=ErrorCode"
		}
		g.stepWithin(f.producer, kmsg.TxnOffsetCommit, f.commit, group, member, mistake, "Topic=$a Partition="+partition, fmt.Sprint("Offset=", g.offset()))
	case move < 13:
		g.stepWithin(f.producer, kmsg.EndTxn, f.end, mistake, "Commit="+g.pick("true", "false"))
		if !f.addsPartitions && mistake == "" {
			g.restartSequences(f.producer)
		}
	default:
		g.step(f.producer, kmsg.InitProducerID, 0, longTransactions, g.pick("ProducerID=-1 ProducerEpoch=-1", ""))
		g.restartSequences(f.producer)
	}
}

// observeTransactions looks at them as a consumer or an operator does.
func (g *generator) observeTransactions() {
	switch g.IntN(4) {
	case 0:
		// The group's partition follows from its name, which is new in each play.
		g.step("", kmsg.DescribeTransactions, 0, "TransactionalIDs=$older,$newer", "mask=Partitions")
	case 1:
		g.step("", kmsg.ListTransactions, 0, g.rarely(2, "StateFilters=Ongoing", "StateFilters=CompleteCommit,Empty"), "mine=TransactionStates")
	default:
		g.step("", kmsg.Fetch, 0, "IsolationLevel=1 Topic=$a Partition=0 Partition=1")
	}
}

func (g *generator) restartSequences(producer string) {
	delete(g.sequences, producer+"0")
	delete(g.sequences, producer+"1")
}
