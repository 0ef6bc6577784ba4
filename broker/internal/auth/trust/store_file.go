package trust

import (
	"crypto/sha256"
	"crypto/x509"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/internal/keystore"
)

// storeFile follows the content of one key store or trust store.
type storeFile struct {
	source keystore.Source
	logger zerolog.Logger

	// store is the latest good version, or nil if there has been none.
	store *keystore.Store
	// err says why the latest version is bad, until that has been reported.
	err error
	// changed says that a version has been replaced, until that has been reported.
	changed bool
	// parsed is the version that gave store or err, and seen the one that was read last.
	parsed, seen version
}

// version tells one content from another. Failing to read counts as a content.
type version struct {
	sum     [sha256.Size]byte
	failure string
}

// reload takes up the file as it is now.
func (f *storeFile) reload() { f.take(f.read()) }

// poll takes up the file only if it is as it was at the last poll. A file that
// is half written may well be valid, and lack an issuer or an authority.
func (f *storeFile) poll() {
	before := f.seen
	if content, err := f.read(); f.seen == before {
		f.take(content, err)
	}
}

func (f *storeFile) read() ([]byte, error) {
	content, err := f.source.Read()
	if f.seen = (version{sum: sha256.Sum256(content)}); err != nil {
		f.seen.failure = err.Error()
	}
	return content, err
}

func (f *storeFile) take(content []byte, err error) {
	if f.seen == f.parsed {
		return
	}
	var store *keystore.Store
	if err == nil {
		store, err = f.source.Parse(content)
	}
	if f.parsed, f.err = f.seen, err; err != nil {
		return
	}
	f.store, f.changed = store, f.store != nil
	for _, warning := range store.Warnings {
		f.logger.Warn().Str("detail", warning).Msg("a part of a store cannot be used")
	}
	for _, identity := range store.Identities {
		f.warnIfExpired(identity.Leaf, "a key's certificate has expired, so clients will refuse it")
	}
	for _, certificate := range store.Trusted {
		f.warnIfExpired(certificate, "a trusted certificate has expired, so what it has signed is refused")
	}
}

func (f *storeFile) warnIfExpired(certificate *x509.Certificate, message string) {
	if time.Now().After(certificate.NotAfter) {
		f.logger.Warn().Stringer("store", f.source).Stringer("subject", certificate.Subject).Time("expired", certificate.NotAfter).Msg(message)
	}
}

// report logs what the last reading found, once the outcome is in force.
func (f *storeFile) report() {
	if f.changed {
		f.logger.Info().Stringer("store", f.source).Msg("the store has changed, and new connections use it")
	}
	if f.err != nil && f.store == nil {
		f.logger.Error().Err(f.err).Msg("cannot read a store that altered settings name; until it is mended, a key store's former key is shown, and for a trust store nobody is trusted")
	} else if f.err != nil {
		f.logger.Error().Err(f.err).Msg("cannot take up a changed store; the earlier one stays in use")
	}
	f.changed, f.err = false, nil
}
