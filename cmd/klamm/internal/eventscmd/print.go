package eventscmd

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// event is what the table shows of one. raw has all that the broker sent.
type event struct {
	fields
	raw json.RawMessage
}

type fields struct {
	Time                         time.Time
	Node                         int32
	Kind, Resource, Outcome      string
	Principal, Address, ClientID string
	Details                      map[string]string
	Count                        int
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *event) UnmarshalJSON(encoded []byte) error {
	e.raw = slices.Clone(encoded)
	return json.Unmarshal(encoded, &e.fields)
}

func (e *event) details() string {
	var parts []string
	if e.Outcome != "ok" && e.Outcome != "denied" {
		parts = append(parts, "outcome="+e.Outcome)
	}
	if e.Count > 0 {
		parts = append(parts, "count="+strconv.Itoa(e.Count))
	}
	// A change reads from old to new.
	order := func(name string) string { return strings.Replace(name, "new", "old~", 1) }
	for _, name := range slices.SortedFunc(maps.Keys(e.Details), func(a, b string) int { return strings.Compare(order(a), order(b)) }) {
		value := e.Details[name]
		if value == "" || strings.ContainsAny(value, ` ="`) {
			value = strconv.Quote(value)
		}
		parts = append(parts, name+"="+value)
	}
	return strings.Join(parts, " ")
}

type printer struct {
	out, notes io.Writer
	json       bool
	headed     bool
	lastNote   string
}

// print gives the table its headings only once.
func (p *printer) print(events []event) error {
	if p.json || len(events) == 0 {
		for _, e := range events {
			if err := terminal.PrintJSON(p.out, e.raw, ""); err != nil {
				return err
			}
		}
		return nil
	}
	table := terminal.NewTable("TIME", ">NODE", "KIND", "RESOURCE", "PRINCIPAL", "ADDRESS", "CLIENT", "DETAILS")
	for _, e := range events {
		table.Add(e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), e.Node, e.Kind, e.Resource, e.Principal, e.Address, e.ClientID, e.details())
	}
	var laidOut strings.Builder
	if err := table.Print(&laidOut); err != nil {
		return err
	}
	text := laidOut.String()
	if p.headed {
		_, text, _ = strings.Cut(text, "\n")
	}
	p.headed = true
	_, err := io.WriteString(p.out, text)
	return err
}

// note writes to the standard error, unless it would repeat itself.
func (p *printer) note(text string) {
	if text != p.lastNote {
		for line := range strings.Lines(text) {
			fmt.Fprintln(p.notes, "klamm:", terminal.Escape(strings.TrimSpace(line)))
		}
	}
	p.lastNote = text
}
