package reference_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/reference"
)

var update = flag.Bool("update", false, "rewrite the generated tables of the compatibility page")

const pagePath = "../../../docs/compatibility.md"

func TestTheCompatibilityPageIsCurrent(t *testing.T) {
	stored, err := os.ReadFile(pagePath)
	require.NoError(t, err)
	page := strings.ReplaceAll(string(stored), "\r\n", "\n")
	current := withTable(t, page, "| Difference | Why |", differenceRows())
	current = withTable(t, current, "| Key | API | Klamm | Kafka 4.4 |", apiRows(start(t, reference.Single).Advertised))
	if *update {
		require.NoError(t, os.WriteFile(pagePath, []byte(current), 0o644))
		return
	}
	assert.Equal(t, current, page, "run: go test ./internal/testkit/reference -run Page -update")
}

// withTable replaces the rows of the table that has a header.
func withTable(t *testing.T, page, header, rows string) string {
	table := regexp.MustCompile(regexp.QuoteMeta(header) + `\n\|[-|]+\n((?:\|.*\n)*)`).FindStringSubmatchIndex(page)
	require.NotNil(t, table, "the page has no table %s", header)
	return page[:table[2]] + rows + page[table[3]:]
}

func differenceRows() string {
	var rows strings.Builder
	for _, difference := range reference.Differences {
		fmt.Fprintf(&rows, "| %s | %s |\n", difference.What, difference.Why)
	}
	return rows.String()
}

// kafkasSpelling turns kmsg's names of APIs into Kafka's.
var kafkasSpelling = strings.NewReplacer("SASL", "Sasl", "ACLs", "Acls", "SCRAM", "Scram", "ProducerID", "ProducerId", "PartitionAssignments", "PartitionReassignments")

func apiRows(advertised map[kmsg.Key]reference.Range) string {
	var rows strings.Builder
	for api := range kmsg.Key(kmsg.MaxKey + 1) {
		versions, isServed := advertised[api]
		if _, isUnserved := reference.Unserved[api]; !isServed && !isUnserved {
			continue
		}
		klamm := "not served"
		if isServed {
			if api == kmsg.Produce { // advertised from v0 by both
				versions.Min = reference.KafkaVersions(api).Min
			}
			klamm = versions.String()
		}
		fmt.Fprintf(&rows, "| %d | %s | %s | %s |\n", api, kafkasSpelling.Replace(api.Name()), klamm, reference.KafkaVersions(api))
	}
	return rows.String()
}
