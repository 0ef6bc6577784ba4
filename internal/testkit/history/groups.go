package history

import "time"

// checkCommits holds that a group's offset is that of a commit which no
// acknowledged one has replaced.
func (c *checker) checkCommits() {
	type register struct {
		group     string
		partition Partition
	}
	commits := map[register][]Commit{}
	for _, commit := range c.Commits {
		key := register{commit.Group, commit.Partition}
		commits[key] = append(commits[key], commit)
	}
	for _, read := range c.OffsetReads {
		all := commits[register{read.Group, read.Partition}]
		var latest *Commit
		for i := range all {
			if commit := &all[i]; commit.Outcome == OK && commit.End < read.Start && (latest == nil || commit.Start > latest.Start) {
				latest = commit
			}
		}
		committed, current := read.Offset == -1, read.Offset == -1 && latest == nil
		for i := range all {
			if commit := &all[i]; commit.Offset == read.Offset && commit.Outcome != Failed && commit.Start <= read.End {
				committed = true
				current = current || latest == nil || commit.Outcome == Unknown || commit.End >= latest.Start
			}
		}
		switch {
		case !committed:
			c.found("phantom-commit", "group %s has offset %d in %s at %v, which nobody committed", read.Group, read.Offset, read.Partition, read.End)
		case !current:
			c.found("lost-commit", "group %s has offset %d in %s at %v, though %d was acknowledged at %v",
				read.Group, read.Offset, read.Partition, read.End, latest.Offset, latest.End)
		}
	}
}

type groupValue struct {
	group string
	value int64
}

// checkGroups holds that a group was given every record that it is done with, and
// that one which copies has made one copy of each of those and none of the rest.
func (c *checker) checkGroups() {
	given, copies := map[groupValue]bool{}, map[int64]int{}
	for _, poll := range c.Polls {
		for _, record := range poll.Records {
			given[groupValue{poll.Group, record.Value}] = true
		}
	}
	for _, log := range c.Logs {
		for _, record := range log.Records {
			if send := c.sends[record.Value]; send != nil {
				copies[send.Source]++
			}
		}
	}
	for _, group := range c.Groups {
		log := c.logs[group.Partition]
		if log == nil {
			continue
		}
		for _, record := range log.Records {
			wanted := 0
			if record.Offset < group.Offset {
				wanted = 1
				if !given[groupValue{group.Name, record.Value}] {
					c.found("undelivered", "group %s never got %s", group.Name, record)
				}
			}
			if group.Copies && copies[record.Value] != wanted {
				c.found("not-exactly-once", "%s has %d copies, and group %s is at offset %d", record, copies[record.Value], group.Name, group.Offset)
			}
		}
	}
}

// checkAccepts holds that a share group does not deliver what it has accepted.
func (c *checker) checkAccepts() {
	accepted := map[groupValue]time.Duration{}
	for _, accept := range c.Accepts {
		for _, value := range accept.Values {
			key := groupValue{accept.Group, value}
			if at, ok := accepted[key]; !ok || accept.At < at {
				accepted[key] = accept.At
			}
		}
	}
	for _, poll := range c.Polls {
		for _, record := range poll.Records {
			if at, ok := accepted[groupValue{poll.Group, record.Value}]; ok && at < poll.Start {
				c.found("lost-accept", "%s got %s at %v, which was accepted at %v", poll.Reader, record, poll.End, at)
			}
		}
	}
}
