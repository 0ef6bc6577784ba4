package config

import "strings"

// suggest returns the end of a message about an unknown key, naming the nearest known one.
func (s *scope) suggest(name string) string {
	if k := topicScope.keys()[name]; s == brokerScope && k != nil && k.Inherits != "" {
		return "; it is a topic's, and the broker's is " + k.Inherits
	}
	if nearest, _ := s.nearest(name); nearest != "" {
		return "; the nearest is " + nearest
	}
	return ""
}

// nearest returns the known key that the fewest edits lead to, or "" for a name far longer than any.
func (s *scope) nearest(name string) (nearest string, distance int) {
	const longestName = 100
	if distance = longestName + 1; len(name) > longestName {
		return "", distance
	}
	name = strings.ToLower(name)
	for known := range s.keys() {
		if d := editDistance(name, known); d < distance || d == distance && known < nearest {
			nearest, distance = known, d
		}
	}
	return nearest, distance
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
