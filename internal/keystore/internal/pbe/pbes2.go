package pbe

import (
	"crypto/aes"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"hash"

	"golang.org/x/crypto/scrypt"
)

const (
	// maxKeyBytes is the longest key that a MAC is given: one block of SHA-512.
	maxKeyBytes = 128
	// maxScryptCost bounds N*r*p, at sixteen times what OpenSSL uses, and so memory at 256 MiB.
	maxScryptCost = 1 << 21
)

var pbes2Ciphers = map[string]struct {
	keyBytes int
	decrypt  decrypter
}{
	"1.3.14.3.2.7":            {8, cbc(des.NewCipher)},
	"1.2.840.113549.3.7":      {24, cbc(des.NewTripleDESCipher)},
	"2.16.840.1.101.3.4.1.2":  {16, cbc(aes.NewCipher)},
	"2.16.840.1.101.3.4.1.22": {24, cbc(aes.NewCipher)},
	"2.16.840.1.101.3.4.1.42": {32, cbc(aes.NewCipher)},
}

// hmacs gives the hash of each HMAC. Where none is named, it is SHA-1.
var hmacs = map[string]func() hash.Hash{
	"":                    sha1.New,
	"1.2.840.113549.2.7":  sha1.New,
	"1.2.840.113549.2.8":  sha256.New224,
	"1.2.840.113549.2.9":  sha256.New,
	"1.2.840.113549.2.10": sha512.New384,
	"1.2.840.113549.2.11": sha512.New,
	"1.2.840.113549.2.12": sha512.New512_224,
	"1.2.840.113549.2.13": sha512.New512_256,
}

// pbes2Parameters are also those of PBMAC1.
type pbes2Parameters struct{ Derivation, Scheme pkix.AlgorithmIdentifier }

func decryptPBES2(encodedParameters, data []byte, password Password) ([]byte, error) {
	var parameters pbes2Parameters
	if _, err := asn1.Unmarshal(encodedParameters, &parameters); err != nil {
		return nil, errParameters
	}
	scheme, known := pbes2Ciphers[parameters.Scheme.Algorithm.String()]
	if !known {
		return nil, unsupported(parameters.Scheme)
	}
	key, err := deriveKey(parameters.Derivation, password, scheme.keyBytes)
	if err != nil {
		return nil, err
	}
	return scheme.decrypt(key, parameters.Scheme.Parameters.Bytes, data)
}

// deriveKey takes the key's length from the parameters if keyBytes is 0.
func deriveKey(derivation pkix.AlgorithmIdentifier, password Password, keyBytes int) ([]byte, error) {
	switch derivation.Algorithm.String() {
	case "1.2.840.113549.1.5.12":
		return derivePBKDF2(derivation.Parameters.FullBytes, password, keyBytes)
	case "1.3.6.1.4.1.11591.4.11":
		return deriveScrypt(derivation.Parameters.FullBytes, password, keyBytes)
	}
	return nil, unsupported(derivation)
}

func derivePBKDF2(encodedParameters []byte, password Password, keyBytes int) ([]byte, error) {
	var parameters struct {
		Salt       []byte
		Iterations int
		KeyBytes   int                      `asn1:"optional"`
		HMAC       pkix.AlgorithmIdentifier `asn1:"optional"`
	}
	if _, err := asn1.Unmarshal(encodedParameters, &parameters); err != nil || parameters.KeyBytes > maxKeyBytes {
		return nil, errParameters
	}
	newHash := hmacs[parameters.HMAC.Algorithm.String()]
	if newHash == nil {
		return nil, unsupported(parameters.HMAC)
	}
	if err := checkIterations(parameters.Iterations); err != nil {
		return nil, err
	}
	if keyBytes == 0 {
		keyBytes = parameters.KeyBytes
	}
	return pbkdf2.Key(newHash, password.Text, parameters.Salt, parameters.Iterations, keyBytes)
}

func deriveScrypt(encodedParameters []byte, password Password, keyBytes int) ([]byte, error) {
	var parameters struct {
		Salt    []byte
		N, R, P int
	}
	if _, err := asn1.Unmarshal(encodedParameters, &parameters); err != nil || min(parameters.N, parameters.R, parameters.P, keyBytes) < 1 {
		return nil, errParameters
	}
	if parameters.N > maxScryptCost/parameters.R/parameters.P {
		return nil, errors.New("its scrypt parameters ask for more than 256 MiB of work")
	}
	return scrypt.Key([]byte(password.Text), parameters.Salt, parameters.N, parameters.R, parameters.P, keyBytes)
}
