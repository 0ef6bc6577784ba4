package pbe

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/subtle"
	"slices"
)

// decryptJKS opens a key of a JKS file: a salt, the key under a stream of
// chained SHA-1 sums, and a sum that checks the result.
func decryptJKS(data []byte, password Password) ([]byte, error) {
	if len(data) < 2*sha1.Size {
		return nil, errParameters
	}
	secret, end := password.UTF16(), len(data)-sha1.Size
	mask, plain := [sha1.Size]byte(data), slices.Clone(data[sha1.Size:end])
	for block := range slices.Chunk(plain, sha1.Size) {
		mask = sha1.Sum(slices.Concat(secret, mask[:]))
		subtle.XORBytes(block, block, mask[:])
	}
	if sha1.Sum(slices.Concat(secret, plain)) != [sha1.Size]byte(data[end:]) {
		return nil, ErrPassword
	}
	return plain, nil
}

// deriveJCEKS is Java's PBEWithMD5AndTripleDES, which hashes each half of the salt apart.
func deriveJCEKS(password Password, salt []byte, iterations int) (key, iv []byte) {
	first, second := slices.Clone(salt[:len(salt)/2]), salt[len(salt)/2:]
	if bytes.Equal(first, second) {
		slices.Reverse(first)
	}
	secret := []byte(password.Text)
	derived := slices.Concat(rehash(md5.New(), first, secret, iterations), rehash(md5.New(), second, secret, iterations))
	return derived[:24], derived[24:]
}
