package reference

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// names translates between what a script says and what one play of it sends and
// receives. An id is never dropped from a reply: it is replaced by a label that
// says whose it is, so a reply that returns the wrong one still differs.
type names struct {
	// prefix stands for "$". It is unique to the play, and always as long.
	prefix    string
	clusterID string
	started   time.Time
	// epoch is the time T, in milliseconds: an hour before the play.
	epoch int64

	topicIDs  map[string][16]byte
	labels    map[identity]string
	uses      map[identity]int  // of each label, by kind
	spellings map[string]string // how the script wrote some bytes
}

// identity is an id of a kind, which is the name of the field that assigns it.
type identity struct {
	kind string
	id   any
}

func newNames(clusterID string) *names {
	now := time.Now()
	return &names{
		prefix:    strings.ToLower(rand.Text()[:8]) + "-",
		clusterID: clusterID,
		started:   now,
		epoch:     now.Add(-time.Hour).UnixMilli(),
		topicIDs:  map[string][16]byte{},
		labels:    map[identity]string{},
		uses:      map[identity]int{},
		spellings: map[string]string{},
	}
}

func (n *names) expand(text string) string { return strings.ReplaceAll(text, "$", n.prefix) }

// label names an id unless it has a name. A label's second id is label#2.
func (n *names) label(kind string, id any, label string) {
	if _, ok := n.labels[identity{kind, id}]; ok {
		return
	}
	use := identity{kind, label}
	if n.uses[use]++; n.uses[use] > 1 {
		label += "#" + strconv.Itoa(n.uses[use])
	}
	n.labels[identity{kind, id}] = label
}

func (n *names) learnTopic(name string, id [16]byte) {
	n.topicIDs[name] = id
	n.label("TopicID", id, n.spell(name))
}

// topicID returns the id that a topic had when it was last seen, or one that no
// topic has.
func (n *names) topicID(name string) [16]byte {
	if id, ok := n.topicIDs[name]; ok {
		return id
	}
	digest := sha256.Sum256([]byte(name))
	id := [16]byte(digest[:16])
	n.label("TopicID", id, n.spell(name)+"?")
	return id
}

func (n *names) spellID(id [16]byte) string {
	if label, ok := n.labels[identity{"TopicID", id}]; ok {
		return label
	}
	return hex.EncodeToString(id[:])
}

var bareWord = regexp.MustCompile(`^[\w$./*+-]+$`)

// spell writes a string as a script would.
func (n *names) spell(text string) string {
	if word, ok := n.spellings[text]; ok {
		return word
	}
	if len(text) > 16 && strings.Count(text, text[:1]) == len(text) && bareWord.MatchString(text[:1]) {
		return fmt.Sprintf("%s*%d", text[:1], len(text))
	}
	text = strings.ReplaceAll(text, n.prefix, "$")
	if bareWord.MatchString(text) && text != null && text != empty {
		return text
	}
	return strconv.Quote(text)
}

// spellTime writes a timestamp: "now" if a clock gave it during the play, and
// from T if the script did.
func (n *names) spellTime(millis int64) string {
	const year = 365 * 24 * 3600 * 1000
	switch since := millis - n.epoch; {
	case millis >= n.started.Add(-time.Second).UnixMilli() && millis <= time.Now().Add(time.Second).UnixMilli():
		return "now"
	case since == 0:
		return "T"
	case -year < since && since < year:
		return fmt.Sprintf("T%+d", since)
	}
	return strconv.FormatInt(millis, 10)
}

// spellDeadline writes a time that lies whole hours after a moment of the play, as in now+24h.
func (n *names) spellDeadline(millis int64) string {
	ahead := time.UnixMilli(millis).Sub(n.started).Round(time.Hour)
	if ahead > 0 && n.spellTime(millis-ahead.Milliseconds()) == "now" {
		return fmt.Sprintf("now+%dh", ahead/time.Hour)
	}
	return n.spellTime(millis)
}

// spellNumber writes an id of a kind by its label, if it has one.
func (n *names) spellNumber(kind string, id int64) string {
	if label, ok := n.labels[identity{kind, id}]; ok {
		return label
	}
	return strconv.FormatInt(id, 10)
}
