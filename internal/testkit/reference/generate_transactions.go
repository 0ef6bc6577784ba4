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

// transact has a transactional producer take its next step. It keeps to the one
// topic that is never deleted.
func (g *generator) transact() {
	f := flows[g.IntN(len(flows))]
	partition := g.pick("0", "1")
	switch move := g.IntN(12); {
	case move < 6:
		if f.addsPartitions {
			g.stepWithin(f.producer, kmsg.AddPartitionsToTxn, Range{0, 3}, "Topic=$a Partitions="+partition)
		}
		records := fmt.Sprintf("Records=(%s txn seq=%d)", g.batch(1), g.sequences[f.producer+partition])
		g.stepWithin(f.producer, kmsg.Produce, f.produce, "Topic=$a Partition="+partition, records)
		g.sequences[f.producer+partition]++
	case move < 8:
		if f.addsPartitions {
			g.step(f.producer, kmsg.AddOffsetsToTxn, 0, "Group=$txn")
		}
		g.stepWithin(f.producer, kmsg.TxnOffsetCommit, f.commit, "Group=$txn Topic=$a Partition="+partition, fmt.Sprint("Offset=", g.offset()))
	case move < 11:
		g.stepWithin(f.producer, kmsg.EndTxn, f.end, "Commit="+g.pick("true", "false"))
		if !f.addsPartitions {
			g.restartSequences(f.producer)
		}
	default:
		g.step(f.producer, kmsg.InitProducerID, 0, "ProducerID=-1 ProducerEpoch=-1")
		g.restartSequences(f.producer)
	}
	if g.oneIn(4) {
		// The group's partition follows from its name, which is new in each play.
		g.step("", kmsg.DescribeTransactions, 0, "TransactionalIDs=$"+f.producer, "mask=Partitions")
	}
}

func (g *generator) restartSequences(producer string) {
	delete(g.sequences, producer+"0")
	delete(g.sequences, producer+"1")
}
