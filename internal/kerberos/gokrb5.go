package kerberos

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/client"
	krb5config "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The library gives Kerberos's messages, ciphers, wrap tokens and files, checks a ticket's
// lifetime, and talks to the KDC. Two of its checks of a whole login are not used:
//
//   - APReq.Verify does not compare the client's realm with the ticket's, and needs the
//     right key version. It also refuses a ticket with addresses that comes through NAT, which Java takes.
//   - service.VerifyAPREQ adds a replay cache to that; see [replayCache].

type key = types.EncryptionKey

// sessionKeyTypes are those of RFC 4121's tokens, in order of preference. DES and RC4 have other tokens, and are broken.
func sessionKeyTypes() []int32 {
	return []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}
}

// survive is deferred around the library, which indexes past the end of input that is cut short.
func survive(err *error, what string) {
	if recover() != nil {
		*err = errors.New(what + " is malformed")
	}
}

func sealUsage(flags byte) uint32 {
	if flags&fromAcceptorFlag != 0 {
		return keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	return keyusage.GSSAPI_INITIATOR_SEAL
}

// wrap returns a wrap token (RFC 4121, 4.2.6.2) that is signed and not encrypted.
func (c *securityContext) wrap(payload []byte) ([]byte, error) {
	token := gssapi.WrapToken{Flags: c.flags, SndSeqNum: c.sequence, Payload: payload}
	if err := token.SetCheckSum(c.key, sealUsage(c.flags)); err != nil {
		return nil, err
	}
	token.EC = uint16(len(token.CheckSum))
	return token.Marshal()
}

// unwrap leaves the sequence number alone: each side sends one token, and Go's clients always number it 0.
func (c *securityContext) unwrap(message []byte) (payload []byte, err error) {
	var token gssapi.WrapToken
	if len(message) <= gssapi.HdrLen || token.Unmarshal(message, c.flags&fromAcceptorFlag == 0) != nil || token.Flags&sealedFlag != 0 {
		return nil, errors.New("the message is not a wrap token of the other side, signed and not encrypted")
	}
	// Windows rotates what follows the header. The library reads by how much, but does not undo it.
	body := message[gssapi.HdrLen:]
	rotation := int(token.RRC) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	token.Payload, token.CheckSum = body[:len(token.Payload)], body[len(token.Payload):]
	if signed, _ := token.Verify(c.key, sealUsage(token.Flags)); !signed { // its error quotes the right checksum
		return nil, errors.New("the wrap token is not signed with the session's key")
	}
	return token.Payload, nil
}

func nameOf(p Principal) types.PrincipalName {
	return types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: p.Components}
}

func readFile(path string) ([]byte, error) {
	const maxBytes = 16 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return nil, fmt.Errorf("%s is not a file of up to %d bytes", path, maxBytes)
	}
	return os.ReadFile(path)
}

// keys is the part of a keytab that belongs to one principal, or all of it.
type keys struct{ table *keytab.Keytab }

func readKeytab(path string, owner *Principal) (keys, error) {
	content, err := readFile(path)
	if err != nil {
		return keys{}, fmt.Errorf("keytab: %w", err)
	}
	return parseKeytab(content, path, owner)
}

func (k keys) encode() ([]byte, error) { return k.table.Marshal() }

func parseKeytab(content []byte, path string, owner *Principal) (k keys, err error) {
	defer survive(&err, "the keytab "+path)
	all := keytab.New()
	if all.Unmarshal(content) != nil { // its error quotes the keys
		return k, fmt.Errorf("%s is not a keytab, or is damaged", path)
	}
	k.table = keytab.New()
	for _, entry := range all.Entries {
		if owner == nil || owner.equal(Principal{entry.Principal.Components, entry.Principal.Realm}) {
			k.table.Entries = append(k.table.Entries, entry)
		}
	}
	if len(k.table.Entries) == 0 {
		return k, fmt.Errorf("the keytab %s has no key of %v; klist -k lists those that it has", path, owner)
	}
	return k, nil
}

// newest returns the keys of the highest version. The library would choose by their
// timestamps, which are in whole seconds and need not follow the versions.
func (k keys) newest() *keytab.Keytab {
	table := keytab.New()
	for _, entry := range k.table.Entries {
		if len(table.Entries) > 0 && entry.KVNO > table.Entries[0].KVNO {
			table.Entries = nil
		}
		if len(table.Entries) == 0 || entry.KVNO == table.Entries[0].KVNO {
			table.Entries = append(table.Entries, entry)
		}
	}
	return table
}

// apRequest is a client's first message, opened with a service's key.
type apRequest struct {
	// client is whom the KDC issued the ticket to, and claimed is who the sender says it is.
	client, claimed Principal
	mutual          bool
	// sent is by the client's clock. sealed is the authenticator as it came, which is unique to a login.
	sent               time.Time
	sealed             []byte
	sessionKey, subkey key
	sequence           uint64
	checksum           []byte // nil unless it is GSSAPI's
}

// open tries each key of the right type. The version numbers in a keytab that ktpass wrote are often wrong.
func (k keys) open(message []byte, clockSkew time.Duration) (r apRequest, err error) {
	defer survive(&err, "the ticket")
	var request messages.APReq
	if request.Unmarshal(message) != nil {
		return r, errors.New("the message holds no ticket")
	}
	ticket, opened := &request.Ticket, false
	for _, entry := range k.table.Entries {
		opened = opened || entry.Key.KeyType == ticket.EncPart.EType && ticket.Decrypt(entry.Key) == nil
	}
	if !opened {
		return r, fmt.Errorf("no key of the broker opens the ticket for %.300q, which has key version %d and encryption type %d",
			Principal{ticket.SName.NameString, ticket.Realm}.String(), ticket.EncPart.KVNO, ticket.EncPart.EType)
	}
	if _, err := ticket.Valid(clockSkew); err != nil {
		if refusal, ok := errors.AsType[messages.KRBError](err); ok {
			err = errors.New(refusal.EText)
		}
		return r, err
	}
	granted, proof := &ticket.DecryptedEncPart, &request.Authenticator
	if request.DecryptAuthenticator(granted.Key) != nil {
		return r, errors.New("the client does not have the ticket's session key")
	}
	r = apRequest{
		client: Principal{granted.CName.NameString, granted.CRealm}, claimed: Principal{proof.CName.NameString, proof.CRealm},
		mutual: request.APOptions.At(flags.APOptionMutualRequired) == 1,
		sent:   proof.CTime.Add(time.Duration(proof.Cusec) * time.Microsecond), sealed: request.EncryptedAuthenticator.Cipher,
		sessionKey: granted.Key, subkey: proof.SubKey, sequence: uint64(uint32(proof.SeqNumber)),
	}
	if proof.Cksum.CksumType == chksumtype.GSSAPI {
		r.checksum = proof.Cksum.Checksum
	}
	return r, nil
}

// reply proves to the client that the service could open its ticket. The library can only read one.
func (r apRequest) reply(sequence uint64) ([]byte, error) {
	part, err := asn1.Marshal(messages.EncAPRepPart{CTime: r.sent.UTC().Truncate(time.Second), Cusec: r.sent.Nanosecond() / 1000, SequenceNumber: int64(sequence)})
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(part, asnAppTag.EncAPRepPart), r.sessionKey, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	reply, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	return asn1tools.AddASNAppTag(reply, asnAppTag.APREP), err
}

// ticket is a client's ticket for a service, or for the KDC.
type ticket struct {
	client          Principal
	sealed          messages.Ticket
	sessionKey      key
	start, end      time.Time
	renewableBefore time.Time
}

// request returns a first message that demands a reply, with its time and sequence number.
func (t *ticket) request(gssChecksum []byte) (message []byte, sent time.Time, sequence uint64, err error) {
	defer survive(&err, "the ticket")
	proof, err := types.NewAuthenticator(t.client.Realm, nameOf(t.client))
	if err != nil {
		return nil, sent, 0, err
	}
	proof.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: gssChecksum}
	request, err := messages.NewAPReq(t.sealed, t.sessionKey, proof)
	if err != nil {
		return nil, sent, 0, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	message, err = request.Marshal()
	return message, proof.CTime.Truncate(time.Microsecond), uint64(proof.SeqNumber), err
}

// openReply returns the time that a service echoes, and its subkey if it has chosen one.
func (t *ticket) openReply(message []byte) (echoed time.Time, subkey key, err error) {
	defer survive(&err, "the broker's reply")
	var reply messages.APRep
	var part messages.EncAPRepPart
	if err = reply.Unmarshal(message); err == nil {
		if message, err = crypto.DecryptEncPart(reply.EncPart, t.sessionKey, keyusage.AP_REP_ENCPART); err == nil {
			err = part.Unmarshal(message)
		}
	}
	return part.CTime.Add(time.Duration(part.Cusec) * time.Microsecond), part.Subkey, err
}

// readCache returns the ticket-granting ticket that kinit left.
func readCache(path string) (t *ticket, err error) {
	defer survive(&err, "the ticket cache "+path)
	content, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("ticket cache: %w; run kinit", err)
	}
	var cache credentials.CCache
	if cache.Unmarshal(content) != nil {
		return nil, fmt.Errorf("%s is not a ticket cache", path)
	}
	owner := Principal{cache.GetClientPrincipalName().NameString, cache.GetClientRealm()}
	found, ok := cache.GetEntry(nameOf(ticketGrantingService(owner.Realm, owner.Realm)))
	if !ok {
		return nil, fmt.Errorf("the ticket cache %s has no ticket-granting ticket; run kinit", path)
	}
	t = &ticket{client: owner, sessionKey: found.Key, start: found.StartTime, end: found.EndTime, renewableBefore: found.RenewTill}
	return t, t.sealed.Unmarshal(found.Ticket)
}

// kdcClient must be destroyed, since a referral to another realm starts a goroutine.
func kdcClient(c *Config, user Principal, table *keytab.Keytab) *client.Client {
	config := krb5config.New()
	defaults := &config.LibDefaults
	defaults.DefaultRealm, defaults.DNSLookupKDC = user.Realm, c.asksDNS()
	defaults.DefaultTGSEnctypeIDs, defaults.DefaultTktEnctypeIDs = sessionKeyTypes(), nil
	for _, keyType := range sessionKeyTypes() {
		if _, _, err := table.GetEncryptionKey(nameOf(user), user.Realm, 0, keyType); err == nil {
			defaults.DefaultTktEnctypeIDs = append(defaults.DefaultTktEnctypeIDs, keyType)
		}
	}
	if limit, err := strconv.Atoi(c.defaults["udp_preference_limit"]); err == nil {
		defaults.UDPPreferenceLimit = max(limit, 1)
	}
	defaults.Clockskew, _ = c.parseClockSkew() // ReadConfig has checked it
	for realm := range c.kdcs {
		config.Realms = append(config.Realms, krb5config.Realm{Realm: realm, KDC: c.kdcsOf(realm)})
	}
	// Active Directory fails the library's negotiation of FAST.
	return client.NewWithKeytab(strings.Join(user.Components, "/"), user.Realm, table, config, client.DisablePAFXFAST(true))
}

func ticketIn(reply messages.KDCRepFields, user Principal) *ticket {
	part := reply.DecryptedEncPart
	return &ticket{client: user, sealed: reply.Ticket, sessionKey: part.Key, start: time.Now(), end: part.EndTime}
}

// logIn asks the KDC for a ticket-granting ticket.
func (k keys) logIn(c *Config, user Principal) (t *ticket, err error) {
	defer survive(&err, "the KDC's reply")
	kdc := kdcClient(c, user, k.newest())
	defer kdc.Destroy()
	if len(kdc.Config.LibDefaults.DefaultTktEnctypeIDs) == 0 {
		return nil, fmt.Errorf("the keytab has no AES key of %v", user)
	}
	request, err := messages.NewASReqForTGT(user.Realm, kdc.Config, nameOf(user))
	if err != nil {
		return nil, err
	}
	reply, err := kdc.ASExchange(user.Realm, request, 0)
	return ticketIn(reply.KDCRepFields, user), err
}

// exchange shows a ticket-granting ticket to the KDC of a service's realm, and returns a ticket for the service.
func (t *ticket) exchange(c *Config, service Principal) (_ *ticket, err error) {
	defer survive(&err, "the KDC's reply")
	kdc := kdcClient(c, t.client, keytab.New())
	defer kdc.Destroy()
	_, reply, err := kdc.TGSREQGenerateAndExchange(nameOf(service), service.Realm, t.sealed, t.sessionKey, false)
	return ticketIn(reply.KDCRepFields, t.client), err
}
