package config

import "strings"

// suggest returns the end of a message about an unknown key, naming the nearest known one.
func (s *scope) suggest(name string) string {
	const longestName = 100
	if len(name) > longestName {
		return ""
	}
	if k := topicScope.keys()[name]; s == brokerScope && k != nil && k.inherits != "" {
		return "; it is a topic's, and the broker's is " + k.inherits
	}
	name = strings.ToLower(name)
	nearest, least := "", longestName+1
	for known := range s.keys() {
		if d := editDistance(name, known); d < least || d == least && known < nearest {
			nearest, least = known, d
		}
	}
	return "; the nearest is " + nearest
}

// editDistance counts the insertions, deletions and changes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			change := diagonal
			if a[i] != b[j] {
				change++
			}
			diagonal = row[j+1]
			row[j+1] = min(change, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
