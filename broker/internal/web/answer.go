package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// statusError is an error that says which HTTP status it deserves.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

func errorf(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// badRequest gives an error that comes of the request alone its status, and leaves nil as it is.
func badRequest(err error) error {
	if err == nil {
		return nil
	}
	return errorf(http.StatusBadRequest, "%v", err)
}

// statusOf takes an error with neither a status nor a Kafka code for a broker that could not be reached.
func statusOf(err error) int {
	if own, ok := errors.AsType[*statusError](err); ok {
		return own.status
	}
	code, ok := errors.AsType[*kerr.Error](err)
	if !ok {
		return http.StatusServiceUnavailable
	}
	switch code {
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.TopicDeletionDisabled:
		return http.StatusForbidden
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.GroupIDNotFound, kerr.UnknownMemberID, kerr.TransactionalIDNotFound:
		return http.StatusNotFound
	case kerr.TopicAlreadyExists, kerr.NonEmptyGroup, kerr.RebalanceInProgress, kerr.SecurityDisabled:
		return http.StatusConflict
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		return http.StatusRequestEntityTooLarge
	case kerr.UnknownServerError:
		return http.StatusInternalServerError
	}
	if code.Retriable {
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

// errorBody is every error's form.
type errorBody struct {
	Error string `json:"error"`
}

func writeError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	challenge(w, status)
	writeJSON(w, status, errorBody{wordsOf(err)})
}

// wordsOf is an error's text, with plain words in place of Go's for a wait or a connection that failed.
func wordsOf(err error) string {
	text := err.Error()
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		words := "the connection was lost"
		if failed.Timeout() {
			words = "no answer came in time"
		} else if failed.Op == "dial" {
			words = "it cannot be reached"
		}
		text = strings.Replace(text, failed.Error(), words, 1)
	}
	for _, known := range []struct {
		cause error
		words string
	}{
		{context.DeadlineExceeded, "no answer came in time"}, {os.ErrDeadlineExceeded, "no answer came in time"},
		{context.Canceled, "the request was given up"},
		{io.ErrUnexpectedEOF, "the connection was lost"}, {io.EOF, "the connection was lost"}, {net.ErrClosed, "the connection was lost"},
	} {
		if before, last := strings.CutSuffix(text, known.cause.Error()); last && errors.Is(err, known.cause) {
			return before + known.words
		}
	}
	return text
}

// redact keeps what config providers have supplied out of a failure of the broker. The other
// errors quote the request, so to redact them would let a client test its guesses.
func (s *Server) redact(err error) error {
	if statusOf(err) < http.StatusInternalServerError {
		return err
	}
	return s.options.Settings.RedactReply(err)
}

// explain words an error that goes inside an answer, as writeError does one that is the answer.
func (s *Server) explain(err error) string { return wordsOf(s.redact(err)) }

// challenge says how to log in, if the status is that of a request that has not.
func challenge(w http.ResponseWriter, status int) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Klamm", charset="UTF-8"`)
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeError(w, errorf(http.StatusInternalServerError, "encoding the answer: %v", err))
		return
	}
	extendWriteDeadline(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client has gone
}

func writeText(w http.ResponseWriter, status int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, line+"\n") // the client has gone
}

// extendWriteDeadline keeps a client that does not read from holding a handler for ever.
func extendWriteDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // the write reports a closed connection
}
