// Package pbe undoes the password-based encryption of key stores, and checks
// the MAC of a PKCS#12 file. It reads the schemes of PKCS#5 (RFC 8018), of
// PKCS#12 (RFC 7292) and of Java's own stores. Many of them are weak, but files
// that use them are still about. It encrypts nothing.
package pbe

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/rc4"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"slices"
	"unicode/utf16"
)

// maxIterations is the most that Java accepts.
const maxIterations = 5_000_000

var (
	// ErrPassword means a wrong password or damaged data, which cannot be told apart.
	ErrPassword   = errors.New("the password is wrong, or the file is damaged")
	errParameters = errors.New("the parameters of its encryption are damaged")
)

// Password opens a store or a key.
type Password struct {
	Text string
	// Absent is PKCS#12's other empty password, which lacks even the terminator.
	Absent bool
}

// UTF16 returns the password as Java's stores hash it.
func (p Password) UTF16() (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(p.Text)) {
		encoded = binary.BigEndian.AppendUint16(encoded, unit)
	}
	return encoded
}

// Decrypt returns the plain text. A wrong password usually gives [ErrPassword],
// but may give nonsense, since few of the schemes carry a check.
func Decrypt(algorithm pkix.AlgorithmIdentifier, data []byte, password Password) ([]byte, error) {
	name := algorithm.Algorithm.String()
	switch name {
	case "1.2.840.113549.1.5.13":
		return decryptPBES2(algorithm.Parameters.FullBytes, data, password)
	case "1.3.6.1.4.1.42.2.17.1.1":
		return decryptJKS(data, password)
	}
	scheme, known := saltedSchemes[name]
	if !known {
		return nil, unsupported(algorithm)
	}
	var parameters struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, &parameters); err != nil {
		return nil, errParameters
	}
	if err := checkIterations(parameters.Iterations); err != nil {
		return nil, err
	}
	key, iv := scheme.derive(password, parameters.Salt, parameters.Iterations)
	return scheme.decrypt(key, iv, data)
}

type (
	deriver   func(password Password, salt []byte, iterations int) (key, iv []byte)
	decrypter func(key, iv, data []byte) ([]byte, error)
)

// saltedSchemes are those whose parameters are a salt and a count of iterations.
var saltedSchemes = map[string]struct {
	derive  deriver
	decrypt decrypter
}{
	"1.2.840.113549.1.5.3":    {derivePBES1(md5.New), cbc(des.NewCipher)},
	"1.2.840.113549.1.5.6":    {derivePBES1(md5.New), cbc(newRC2)},
	"1.2.840.113549.1.5.10":   {derivePBES1(sha1.New), cbc(des.NewCipher)},
	"1.2.840.113549.1.5.11":   {derivePBES1(sha1.New), cbc(newRC2)},
	"1.2.840.113549.1.12.1.1": {derivePKCS12(16), decryptRC4},
	"1.2.840.113549.1.12.1.2": {derivePKCS12(5), decryptRC4},
	"1.2.840.113549.1.12.1.3": {derivePKCS12(24), cbc(des.NewTripleDESCipher)},
	"1.2.840.113549.1.12.1.4": {derivePKCS12(16), cbc(newTwoKeyTripleDES)},
	"1.2.840.113549.1.12.1.5": {derivePKCS12(16), cbc(newRC2)},
	"1.2.840.113549.1.12.1.6": {derivePKCS12(5), cbc(newRC2)},
	"1.3.6.1.4.1.42.2.19.1":   {deriveJCEKS, cbc(des.NewTripleDESCipher)},
}

func derivePBES1(newHash func() hash.Hash) deriver {
	return func(password Password, salt []byte, iterations int) (key, iv []byte) {
		sum := rehash(newHash(), slices.Concat([]byte(password.Text), salt), nil, iterations)
		return sum[:8], sum[8:16]
	}
}

// rehash replaces data, a number of times, with the hash of itself and a suffix.
func rehash(h hash.Hash, data, suffix []byte, times int) []byte {
	data = slices.Clone(data)
	for range times {
		h.Reset()
		h.Write(data)
		h.Write(suffix)
		data = h.Sum(data[:0])
	}
	return data
}

func cbc(newBlock func(key []byte) (cipher.Block, error)) decrypter {
	return func(key, iv, data []byte) ([]byte, error) {
		block, err := newBlock(key)
		if err != nil || len(iv) != block.BlockSize() || len(data) == 0 || len(data)%len(iv) != 0 {
			return nil, errParameters
		}
		plain := make([]byte, len(data))
		cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, data)
		last := plain[len(plain)-1]
		plain, padded := bytes.CutSuffix(plain, bytes.Repeat([]byte{last}, int(last)))
		if !padded || last == 0 {
			return nil, ErrPassword
		}
		return plain, nil
	}
}

func newTwoKeyTripleDES(key []byte) (cipher.Block, error) {
	return des.NewTripleDESCipher(slices.Concat(key, key[:8]))
}

func decryptRC4(key, _, data []byte) ([]byte, error) {
	stream, err := rc4.NewCipher(key)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	stream.XORKeyStream(plain, data)
	return plain, nil
}

func checkIterations(count int) error {
	if count < 1 || count > maxIterations {
		return fmt.Errorf("its password is hashed %d times, and the limit is %d", count, maxIterations)
	}
	return nil
}

func unsupported(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("it is protected with algorithm %s, which is not supported; export it again with AES and SHA-256", algorithm.Algorithm)
}
