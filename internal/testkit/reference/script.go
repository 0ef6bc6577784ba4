package reference

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Script is a sequence of requests with the replies that Kafka gave. It is
// played in rounds: round n sends each of the swept APIs at version n, or the
// nearest that Kafka serves, and every other API at its latest.
type Script struct {
	Title string
	// Path is the script's file, relative to the scripts directory.
	Path string

	swept  []kmsg.Key
	limits Range      // the rounds that the header allows
	needs  []kmsg.Key // APIs that stand for a feature which the steps rely on
	alone  bool       // no other play may run meanwhile
	steps  []*step
}

// action is what a step does.
type action int

const (
	ask        action = iota // send a request and wait for the reply
	send                     // send a request and leave the reply for a collect
	collect                  // wait for the reply to the actor's last send
	disconnect               // close the actor's connections
)

// step is one line of a script.
type step struct {
	line   int
	text   string
	rounds Range
	actor  string
	action action

	api    kmsg.Key
	pinned int16    // the version to send whatever the round, or -1
	fields []string // Name=value

	given bool     // sets the scene: the reply must hold no error and is not recorded
	quiet bool     // the reply is not recorded
	until []string // the request repeats until the reply holds each Name=value
	once  bool     // the first reply stands, even if a client would try again
	via   string   // a node id, or "stranger" for a node that is not the coordinator
	mask  []string // fields of the reply whose values are not compared
	mine  string   // a list in the reply to rid of what other plays made

	// differs holds conditions that Klamm's reply meets where Kafka's does not.
	// The fields that they name are not compared.
	differs []string

	recordings []recording
}

// defaultActor takes the steps that name nobody.
const defaultActor = "admin"

func (s *step) isRecorded() bool { return !s.quiet && (s.action == ask || s.action == collect) }

// Rounds returns the rounds in which the script is played.
func (s *Script) Rounds() []int16 {
	if len(s.swept) == 0 {
		return []int16{0}
	}
	all := KafkaVersions(s.swept[0])
	for _, api := range s.swept {
		all = Range{min(all.Min, KafkaVersions(api).Min), max(all.Max, KafkaVersions(api).Max)}
	}
	var rounds []int16
	for round := max(all.Min, s.limits.Min); round <= min(all.Max, s.limits.Max); round++ {
		rounds = append(rounds, round)
	}
	return rounds
}

// version returns the version at which a step is sent in a round.
func (s *Script) version(step *step, round int16) int16 {
	served := KafkaVersions(step.api)
	switch {
	case step.pinned >= 0:
		return step.pinned
	case slices.Contains(s.swept, step.api):
		return min(max(round, served.Min), served.Max)
	}
	return served.Max
}

// parseLine adds a header or a step to the script.
func (s *Script) parseLine(number int, text string) error {
	words := split(text, " ")
	if text == "alone" {
		s.alone = true
		return nil
	}
	if words[0] != "versions" && words[0] != "needs" {
		return s.parseStep(number, text, words)
	}
	for _, word := range words[1:] {
		if limits, ok := parseRange(word); ok {
			s.limits = limits
			continue
		}
		api, err := parseAPI(word)
		if err != nil {
			return err
		}
		if words[0] == "versions" {
			s.swept = append(s.swept, api)
		} else {
			s.needs = append(s.needs, api)
		}
	}
	return nil
}

func (s *Script) parseStep(number int, text string, words []string) error {
	next := &step{line: number, text: text, rounds: everyVersion, actor: defaultActor, pinned: -1}
	for len(words) > 0 && next.parsePrefix(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return errors.New("the step names no request")
	}
	var err error
	switch words[0] {
	case "disconnect":
		next.action = disconnect
	case "reply":
		err = s.pairWithSend(next)
	default:
		err = next.parseRequest(words[0], words[1:])
	}
	s.steps = append(s.steps, next)
	return err
}

// parsePrefix takes in one of the words that may come before the request.
func (s *step) parsePrefix(word string) bool {
	if rounds, ok := parseRange(word); ok {
		s.rounds = rounds
	} else if actor, ok := strings.CutSuffix(word, ":"); ok {
		s.actor = actor
	} else if word == "given" {
		s.given, s.quiet = true, true
	} else if word == "await" {
		s.quiet = true
	} else {
		return false
	}
	return true
}

func (s *step) parseRequest(api string, words []string) (err error) {
	api, version, isPinned := strings.Cut(api, "@")
	if s.api, err = parseAPI(api); err != nil {
		return err
	}
	if isPinned {
		pinned, err := strconv.ParseUint(version, 10, 15)
		if err != nil {
			return fmt.Errorf("%q is not a version", version)
		}
		s.pinned = int16(pinned)
	}
	for i, word := range words {
		switch name, value, isField := strings.Cut(word, "="); {
		case word == "until":
			s.until = words[i+1:]
			return nil
		case word == "differs":
			if i+2 >= len(words) || !isDifference(words[i+1]) {
				return errors.New("differs takes the name of one of the listed differences, and conditions")
			}
			s.differs = words[i+2:]
			return nil
		case word == "&":
			s.action = send
		case word == "once":
			s.once = true
		case name == "via":
			s.via = value
		case name == "mask":
			s.mask = strings.Split(value, ",")
		case name == "mine":
			s.mine = value
		case isField:
			s.fields = append(s.fields, word)
		default:
			return fmt.Errorf("%q is neither a field nor an option", word)
		}
	}
	return nil
}

// pairWithSend makes a step collect the reply to its actor's last send.
func (s *Script) pairWithSend(reply *step) error {
	for _, sent := range slices.Backward(s.steps) {
		if sent.actor == reply.actor && sent.action == send {
			reply.action, reply.api, reply.pinned, reply.mask = collect, sent.api, sent.pinned, sent.mask
			return nil
		}
	}
	return fmt.Errorf("%s has sent nothing to wait for", reply.actor)
}
