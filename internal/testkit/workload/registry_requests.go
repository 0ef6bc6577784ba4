package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klamm/klamm/internal/testkit/history"
)

// A schema is a record with one field, whose name is the schema's in the history. Any two are compatible.
const schemaPrefix, schemaSuffix = `{"type":"record","name":"R","fields":[{"name":"`, `","type":"int","default":0}]}`

func schemaName(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, schemaPrefix), schemaSuffix)
}

var errNotFound = errors.New("not found")

func (w *Workload) registerSchema(ctx context.Context, broker, subject, schema string) (history.SchemaVersion, error) {
	var answer struct{ Version, ID int }
	done, err := w.exchange(func() error {
		return w.call(ctx, http.MethodPost, broker+"/subjects/"+subject+"/versions", map[string]string{"schema": schemaPrefix + schema + schemaSuffix}, &answer)
	})
	version := history.SchemaVersion{Subject: subject, Version: answer.Version, ID: answer.ID, Schema: schema}
	w.edit(func(h *history.History) {
		h.Registry.Registrations = append(h.Registry.Registrations, history.SchemaWrite{SchemaVersion: version, Broker: broker, Exchange: done})
	})
	return version, err
}

func (w *Workload) deleteSchema(ctx context.Context, broker string, version history.SchemaVersion, permanent bool) error {
	done, err := w.exchange(func() error {
		url := fmt.Sprintf("%s/subjects/%s/versions/%d?permanent=%t", broker, version.Subject, version.Version, permanent)
		return w.call(ctx, http.MethodDelete, url, nil, new(int))
	})
	w.edit(func(h *history.History) {
		h.Registry.Deletions = append(h.Registry.Deletions, history.SchemaWrite{SchemaVersion: version, Permanent: permanent, Broker: broker, Exchange: done})
	})
	return err
}

// listSchemas takes a subject whose name begins no other's, or none for all.
func (w *Workload) listSchemas(ctx context.Context, broker, subject string, withDeleted bool) error {
	listing := history.SchemaListing{Broker: broker, Subject: subject, WithDeleted: withDeleted, Start: w.Now()}
	url := fmt.Sprintf("%s/schemas?subjectPrefix=%s&deleted=%t", broker, subject, withDeleted)
	if err := w.call(ctx, http.MethodGet, url, nil, &listing.Versions); err != nil {
		return err
	}
	listing.End = w.Now()
	for i, version := range listing.Versions {
		listing.Versions[i].Schema = schemaName(version.Schema)
	}
	w.edit(func(h *history.History) { h.Registry.Listings = append(h.Registry.Listings, listing) })
	return nil
}

func (w *Workload) lookUpSchema(ctx context.Context, broker string, id int) error {
	var answer struct{ Schema string }
	start := w.Now()
	if err := w.call(ctx, http.MethodGet, fmt.Sprint(broker, "/schemas/ids/", id), nil, &answer); err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	lookup := history.SchemaLookup{Broker: broker, ID: id, Schema: schemaName(answer.Schema), Start: start, End: w.Now()}
	w.edit(func(h *history.History) { h.Registry.Lookups = append(h.Registry.Lookups, lookup) })
	return nil
}

// call makes one request. Package http repeats none but a GET.
func (w *Workload) call(ctx context.Context, method, url string, body map[string]string, answer any) error {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // strings always encode
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s: %w: %s", url, errNotFound, content)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s: %s", url, response.Status, content)
	}
	return json.Unmarshal(content, answer)
}
