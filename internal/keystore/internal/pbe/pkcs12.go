package pbe

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"hash"
	"slices"
)

// These tell PKCS#12's derivation what it is asked for.
const (
	forKey byte = iota + 1
	forIV
	forMAC
)

var digests = map[string]func() hash.Hash{
	"1.3.14.3.2.26":          sha1.New,
	"2.16.840.1.101.3.4.2.1": sha256.New,
	"2.16.840.1.101.3.4.2.2": sha512.New384,
	"2.16.840.1.101.3.4.2.3": sha512.New,
	"2.16.840.1.101.3.4.2.4": sha256.New224,
	"2.16.840.1.101.3.4.2.5": sha512.New512_224,
	"2.16.840.1.101.3.4.2.6": sha512.New512_256,
}

// MAC is the MacData of a PKCS#12 file.
type MAC struct {
	Digest struct {
		Algorithm pkix.AlgorithmIdentifier
		Sum       []byte
	}
	Salt       []byte
	Iterations int `asn1:"optional,default:1"`
}

// Verify returns [ErrPassword] unless the password gives this MAC for the content.
func (m MAC) Verify(content []byte, password Password) error {
	mac, err := m.keyed(password)
	if err != nil {
		return err
	}
	mac.Write(content)
	if !hmac.Equal(mac.Sum(nil), m.Digest.Sum) {
		return ErrPassword
	}
	return nil
}

func (m MAC) keyed(password Password) (hash.Hash, error) {
	const pbmac1 = "1.2.840.113549.1.5.14" // RFC 9579
	algorithm := m.Digest.Algorithm
	if newHash := digests[algorithm.Algorithm.String()]; newHash != nil {
		if err := checkIterations(m.Iterations); err != nil {
			return nil, err
		}
		h := newHash()
		return hmac.New(newHash, stretch(h, forMAC, password, m.Salt, m.Iterations, h.Size())), nil
	}
	if algorithm.Algorithm.String() != pbmac1 {
		return nil, unsupported(algorithm)
	}
	var parameters pbes2Parameters
	if _, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, &parameters); err != nil {
		return nil, errParameters
	}
	newHash := hmacs[parameters.Scheme.Algorithm.String()]
	if newHash == nil {
		return nil, unsupported(parameters.Scheme)
	}
	key, err := deriveKey(parameters.Derivation, password, 0)
	return hmac.New(newHash, key), err
}

func derivePKCS12(keyBytes int) deriver {
	return func(password Password, salt []byte, iterations int) (key, iv []byte) {
		return stretch(sha1.New(), forKey, password, salt, iterations, keyBytes), stretch(sha1.New(), forIV, password, salt, iterations, 8)
	}
}

// stretch is the key derivation of RFC 7292, appendix B.2.
func stretch(h hash.Hash, purpose byte, password Password, salt []byte, iterations, size int) (derived []byte) {
	width := h.BlockSize()
	wholeBlocks := func(pattern []byte) []byte {
		filled := make([]byte, (len(pattern)+width-1)/width*width)
		for i := range filled {
			filled[i] = pattern[i%len(pattern)]
		}
		return filled
	}
	input := wholeBlocks(salt)
	if !password.Absent {
		input = append(input, wholeBlocks(append(password.UTF16(), 0, 0))...)
	}
	for len(derived) < size {
		sum := rehash(h, append(bytes.Repeat([]byte{purpose}, width), input...), nil, iterations)
		derived = append(derived, sum...)
		// Each block of the input, as a big-endian number, grows by the repeated sum and one.
		for block := range slices.Chunk(input, width) {
			carry := 1
			for i := width - 1; i >= 0; i-- {
				carry += int(block[i]) + int(sum[i%len(sum)])
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived[:size]
}
