package metadata

import (
	"iter"
	"slices"
)

// DelegationToken lets whoever knows its HMAC log in as its owner. The HMAC follows
// from the id and the secret key, so the metadata alone lets nobody in.
type DelegationToken struct {
	ID string
	// Owner, Requester and Renewers are principals, such as User:alice.
	Owner, Requester string
	Renewers         []string
	// The times are in milliseconds. A renewal moves ExpiryTimestamp, but never past MaxTimestamp.
	IssueTimestamp, ExpiryTimestamp, MaxTimestamp int64
}

// HasExpired reports whether the token has ended by a time in milliseconds.
func (t *DelegationToken) HasExpired(now int64) bool {
	return min(t.ExpiryTimestamp, t.MaxTimestamp) < now
}

// IsRenewableBy reports whether a principal may renew the token or expire it.
func (t *DelegationToken) IsRenewableBy(principal string) bool {
	return principal == t.Owner || slices.Contains(t.Renewers, principal)
}

// DelegationToken returns a token, which may have expired, or nil.
func (m *Image) DelegationToken(id string) *DelegationToken { return m.delegationTokens.get(id) }

// DelegationTokens yields every token, by id.
func (m *Image) DelegationTokens() iter.Seq[*DelegationToken] { return m.delegationTokens.values() }

// DelegationTokenRecord adds a token, or replaces the one with its id.
type DelegationTokenRecord struct{ DelegationToken }

func (r *DelegationTokenRecord) fields(c *codec) {
	c.string(&r.ID)
	c.string(&r.Owner)
	c.string(&r.Requester)
	list(c, &r.Renewers, (*codec).string)
	integer(c, &r.IssueTimestamp)
	integer(c, &r.ExpiryTimestamp)
	integer(c, &r.MaxTimestamp)
}

func (r *DelegationTokenRecord) apply(e *edit) error {
	e.New.delegationTokens.set(r.ID, new(r.DelegationToken))
	return nil
}

// RemoveDelegationTokenRecord removes a token.
type RemoveDelegationTokenRecord struct{ ID string }

func (r *RemoveDelegationTokenRecord) fields(c *codec) { c.string(&r.ID) }

func (r *RemoveDelegationTokenRecord) apply(e *edit) error {
	e.New.delegationTokens.delete(r.ID)
	return nil
}
