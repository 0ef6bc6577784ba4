package doctorcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// report is the HTTP API's answer.
type report struct {
	Groups []struct {
		Group, State string
		Members      int
		progress
		// CatchUpSeconds is a number, "never", or nil if that is unknown.
		CatchUpSeconds any
		Partitions     []struct {
			Topic, Member      string
			Partition          int32
			Committed, Fetched int64
			End                *int64
			Offline            bool
			progress
		}
	}
	Findings []finding
	Gaps     []string

	raw json.RawMessage
}

type progress struct {
	// Lag is nil, and the rest with it, where it is unknown.
	Lag                                  *int64
	LagSeconds, ProduceRate, ConsumeRate float64
}

// cells returns the columns LAG, BEHIND, IN/S and OUT/S.
func (p progress) cells(offline bool) []any {
	switch {
	case offline:
		return []any{"offline", "", "", ""}
	case p.Lag == nil:
		return []any{"unknown", "", "", ""}
	}
	return []any{thousands(*p.Lag), span(p.LagSeconds), rate(p.ProduceRate), rate(p.ConsumeRate)}
}

type finding struct {
	Kind, Severity, Group, Topic string
	Partition                    *int32
	Evidence, Advice             string
}

const (
	lineWidth = 80

	bold, faint        = "1", "2"
	red, green, yellow = "1;31", "1;32", "1;33"
)

// style says whether there is colour.
type style bool

func styleFor(out io.Writer) style {
	return style(terminal.Is(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (s style) paint(colour, text string) string {
	if !s {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// print lays out the groups, with their partitions if detailed is set, and then the findings.
func (r report) print(out io.Writer, s style, detailed bool) error {
	var page strings.Builder
	groups := terminal.NewTable("GROUP", "STATE", ">MEMBERS", ">LAG", ">BEHIND", ">IN/S", ">OUT/S", "CATCHES UP")
	partitions := terminal.NewTable("TOPIC", ">PARTITION", ">COMMITTED", ">FETCHED", ">END", ">LAG", ">BEHIND", ">IN/S", ">OUT/S", "MEMBER")
	for _, g := range r.Groups {
		groups.Add(slices.Concat([]any{g.Group, g.State, g.Members}, g.cells(false), []any{catchUp(g.CatchUpSeconds)})...)
		for _, p := range g.Partitions {
			partitions.Add(slices.Concat([]any{p.Topic, p.Partition, offset(p.Committed), offset(p.Fetched), terminal.Figure(p.End)}, p.cells(p.Offline), []any{p.Member})...)
		}
	}
	switch {
	case len(r.Groups) > 0:
		_ = groups.Print(&page) // a Builder does not fail
	case len(r.Gaps) > 0:
		page.WriteString("No group could be seen.\n")
	default:
		page.WriteString("There are no groups.\n")
	}
	if detailed && len(r.Groups) > 0 && len(r.Groups[0].Partitions) > 0 {
		page.WriteString("\n")
		_ = partitions.Print(&page)
	}
	for _, f := range r.Findings {
		f.print(&page, s)
	}
	for _, gap := range r.Gaps {
		fmt.Fprintf(&page, "\n%s  %s\n", s.paint(yellow, "UNSEEN  "), wrap(gap, len("UNSEEN    ")))
	}
	fmt.Fprintf(&page, "\n%s\n", r.verdict(s))
	_, err := io.WriteString(out, page.String())
	return err
}

func (f finding) print(page io.Writer, s style) {
	var subject []string
	if f.Group != "" {
		subject = append(subject, "group "+f.Group)
	}
	if f.Topic != "" {
		subject = append(subject, "topic "+f.Topic)
	}
	if f.Partition != nil {
		subject = append(subject, fmt.Sprint("partition ", *f.Partition))
	}
	colour := yellow
	if f.Severity == "critical" {
		colour = red
	}
	heading := fmt.Sprintf("%s  %s  %s", s.paint(colour, fmt.Sprintf("%-8s", terminal.Escape(strings.ToUpper(f.Severity)))),
		s.paint(bold, terminal.Escape(f.Kind)), terminal.Escape(strings.Join(subject, ", ")))
	const indent = len("CRITICAL  ")
	fmt.Fprintf(page, "\n%s\n%s  %s\n%s  %s\n", strings.TrimRight(heading, " "),
		s.paint(faint, "    seen"), wrap(f.Evidence, indent), s.paint(faint, "     fix"), wrap(f.Advice, indent))
}

func (r report) verdict(s style) string {
	critical := 0
	for _, f := range r.Findings {
		if f.Severity == "critical" {
			critical++
		}
	}
	switch count := len(r.Findings); {
	case count == 0 && len(r.Gaps) > 0:
		return "No findings in what could be seen."
	case count == 0:
		return s.paint(green, "Healthy:") + " no findings."
	case count == 1:
		return fmt.Sprintf("1 finding, %d critical.", critical)
	default:
		return fmt.Sprintf("%d findings, %d critical.", count, critical)
	}
}

// wrap escapes text and breaks it into lines, for a first line that starts at the indent too.
func wrap(text string, indent int) string {
	var lines strings.Builder
	column := indent
	for i, word := range strings.Split(terminal.Escape(text), " ") {
		if i > 0 && column+1+terminal.Width(word) > lineWidth {
			lines.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			word = " " + word
		}
		lines.WriteString(word)
		column += terminal.Width(word)
	}
	return lines.String()
}

func thousands(count int64) string {
	if count < 1000 {
		return strconv.FormatInt(count, 10)
	}
	return fmt.Sprintf("%s,%03d", thousands(count/1000), count%1000)
}

func rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 9.95 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return thousands(int64(perSecond + 0.5))
}

func offset(value int64) string {
	if value < 0 {
		return ""
	}
	return strconv.FormatInt(value, 10)
}

func span(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", seconds/3600)
	}
	return fmt.Sprintf("%.0f days", seconds/(24*3600))
}

func catchUp(value any) string {
	switch seconds, finite := value.(float64); {
	case value == nil:
		return "unknown"
	case !finite:
		return "never"
	case seconds == 0:
		return "caught up"
	default:
		return "in " + span(max(seconds, 1))
	}
}
