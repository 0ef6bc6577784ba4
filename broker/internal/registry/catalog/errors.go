package catalog

import "fmt"

// Code is one of Confluent's error codes. Its first three digits are the HTTP status.
type Code int

// The codes of the registry's own refusals.
const (
	Forbidden Code = 40301

	SubjectNotFound       Code = 40401
	VersionNotFound       Code = 40402
	SchemaNotFound        Code = 40403
	SubjectSoftDeleted    Code = 40404
	SubjectNotSoftDeleted Code = 40405
	VersionSoftDeleted    Code = 40406
	VersionNotSoftDeleted Code = 40407
	ConfigNotSet          Code = 40408
	ModeNotSet            Code = 40409

	// IncompatibleSchema is what Confluent's clients expect. Its registry's latest source says 40901.
	IncompatibleSchema Code = 409

	InvalidSchema        Code = 42201
	InvalidVersion       Code = 42202
	InvalidCompatibility Code = 42203
	InvalidMode          Code = 42204
	NotPermitted         Code = 42205
	ReferenceExists      Code = 42206
	InvalidSubject       Code = 42208
	SchemaTooLarge       Code = 42209
	InvalidRuleSet       Code = 42210
	ContextNotEmpty      Code = 42211

	StoreFailed Code = 50001
	TimedOut    Code = 50002
)

// Error is a refusal, in the form that the API sends.
type Error struct {
	Code    Code   `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

func subjectNotFound(subject string) error {
	return Errorf(SubjectNotFound, "Subject '%.300s' not found.", subject)
}

// missing returns the error for something that a subject lacks, unless the subject itself is missing.
func (s *State) missing(subject string, deleted bool, code Code, what string) error {
	if first(s.newestFirst(subject, deleted)) == nil {
		return subjectNotFound(subject)
	}
	return Errorf(code, "%s not found.", what)
}

func (s *State) missingVersion(subject string, number int32, deleted bool) error {
	return s.missing(subject, deleted, VersionNotFound, fmt.Sprint("Version ", number))
}
