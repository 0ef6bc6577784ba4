package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/mirroradmin"
)

func (m mirrors) list() error {
	response, err := m.ask(&mirroradmin.Request{Action: mirroradmin.Describe})
	if err != nil {
		return err
	}
	if len(response.Mirrors) == 0 && !m.json {
		m.note("There is no mirror. klamm mirror create NAME --from HOST:PORT starts one.")
		return nil
	}
	return m.show(response.Mirrors, mirrorsTable(response.Mirrors))
}

func mirrorsTable(statuses []mirroradmin.Status) *terminal.Table {
	table := terminal.NewTable("MIRROR", "FROM", "STATE", ">TOPICS", ">LAG", ">SECONDS", "NOTE")
	for _, status := range statuses {
		troubled, remarks := 0, []string{status.Trouble}
		for _, topic := range status.Topics {
			if topicNote(topic) != "" {
				troubled++
			}
		}
		if troubled > 0 {
			remarks = append(remarks, fmt.Sprintf("%d topic(s) need attention", troubled))
		}
		if topics, groups := len(status.LeftTopics), len(status.LeftGroups); topics+groups > 0 {
			remarks = append(remarks, fmt.Sprintf("%d topic(s) and %d group(s) are left out", topics, groups))
		}
		note := strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), "; ")
		table.Add(status.Name, status.From, status.State, len(status.Topics), terminal.Figure(status.LagRecords), terminal.Figure(status.LagSeconds), note)
	}
	return table
}

func (m mirrors) status(name string) error {
	response, err := m.ask(&mirroradmin.Request{Action: mirroradmin.Describe, Name: name})
	if err != nil {
		return err
	}
	if len(response.Mirrors) == 0 {
		return fmt.Errorf("mirror %s has just been deleted", name)
	}
	status := response.Mirrors[0]
	topics := terminal.NewTable("TOPIC", "STATE", ">LAG", ">SECONDS", "NOTE")
	for _, topic := range status.Topics {
		topics.Add(topic.Name, topic.State, terminal.Figure(topic.LagRecords), terminal.Figure(topic.LagSeconds), topicNote(topic))
	}
	return m.show(status, append([]*terminal.Table{mirrorsTable(response.Mirrors), topics}, leftTable(status.LeftTopics, status.LeftGroups)...)...)
}

func topicNote(topic mirroradmin.Topic) string {
	if topic.Missed == 0 {
		return topic.Trouble
	}
	return strings.TrimSuffix(fmt.Sprintf("the source deleted %d offset(s) before they were copied; %s", topic.Missed, topic.Trouble), "; ")
}

// leftTable returns no table if nothing is left out.
func leftTable(topics, groups []mirroradmin.Left) []*terminal.Table {
	if len(topics)+len(groups) == 0 {
		return nil
	}
	table := terminal.NewTable("LEFT OUT", "NAME", "REASON")
	for _, topic := range topics {
		table.Add("topic", topic.Name, topic.Reason)
	}
	for _, group := range groups {
		table.Add("group", group.Name, group.Reason)
	}
	return []*terminal.Table{table}
}

func (m mirrors) showCreated(status mirroradmin.Status) error {
	topics := terminal.NewTable("TOPIC", ">PARTITIONS", "NOTE")
	for _, topic := range status.Topics {
		topics.Add(topic.Name, len(topic.Partitions), topic.Trouble)
	}
	if err := m.show(status, append([]*terminal.Table{topics}, leftTable(status.LeftTopics, nil)...)...); err != nil {
		return err
	}
	since, acls := "", "It leaves Kafka's internal topics, users, quotas and, without --acls, ACLs."
	if !status.Since.IsZero() {
		since = " since " + status.Since.Format(time.RFC3339)
	}
	if status.ACLs {
		acls = "It follows their ACLs, and leaves Kafka's internal topics, users and quotas."
	}
	m.note("Mirror %s copies %d topic(s) from %s%s, and later ones, with their settings and groups' offsets.", status.Name, len(status.Topics), status.From, since)
	m.note("%s", acls)
	patterns, _ := mirroradmin.ParsePatterns(status.Patterns) // the broker has accepted them
	for i, pattern := range patterns {
		if !slices.ContainsFunc(status.Topics, func(topic mirroradmin.Topic) bool { return pattern.MatchString(topic.Name) }) &&
			!slices.ContainsFunc(status.LeftTopics, func(topic mirroradmin.Left) bool { return pattern.MatchString(topic.Name) }) {
			m.note("warning: no topic that the mirror's user may describe in the source has a whole name that matches %q yet", status.Patterns[i])
		}
	}
	if len(patterns)+len(status.Topics)+len(status.LeftTopics) == 0 || status.Trouble != "" {
		m.note("warning: %s", cmp.Or(status.Trouble, "the source has no topic yet that the mirror's user may describe"))
	}
	return nil
}
