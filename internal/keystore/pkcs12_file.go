package keystore

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/klamm/klamm/internal/keystore/internal/pbe"
)

// This file takes a PKCS#12 file (RFC 7292) apart into its bags. Go's libraries
// do not show the bags, and refuse much that keytool writes: several keys, a
// secret key, a file with no MAC, or one certificate that crypto/x509 dislikes.

const (
	plainContent     = "1.2.840.113549.1.7.1"
	encryptedContent = "1.2.840.113549.1.7.6"
)

type contentInfo struct {
	Type    asn1.ObjectIdentifier
	Content asn1.RawValue `asn1:"explicit,tag:0"`
}

type safeBag struct {
	Type       asn1.ObjectIdentifier
	Value      asn1.RawValue `asn1:"explicit,tag:0"`
	Attributes []struct {
		Type   asn1.ObjectIdentifier
		Values asn1.RawValue
	} `asn1:"optional,set"`
}

// attribute returns the encoded values of an attribute, or "".
func (b safeBag) attribute(name string) string {
	for _, attribute := range b.Attributes {
		if attribute.Type.String() == name {
			return string(attribute.Values.FullBytes)
		}
	}
	return ""
}

// openPKCS12 returns a file's bags, and the form of the password that the file has.
func openPKCS12(content []byte, passwordText string) (bags []safeBag, password pbe.Password, err error) {
	var file struct {
		Version int
		Safes   contentInfo
		MAC     pbe.MAC `asn1:"optional"`
	}
	var signed []byte
	var safes []contentInfo
	if unmarshalBER(content, &file) != nil || unmarshal(file.Safes.Content.Bytes, &signed) != nil || unmarshalBER(signed, &safes) != nil {
		return nil, password, errors.New("the file is cut short, or is not PEM, PKCS#12, JKS or JCEKS")
	}
	// As in Java, the MAC goes unchecked if there is none or no password is set.
	password.Text = passwordText
	switch {
	case len(file.MAC.Digest.Sum) == 0:
	case passwordText == "":
		password.Absent = file.MAC.Verify(signed, pbe.Password{Absent: true}) == nil
	default:
		if err := file.MAC.Verify(signed, password); err != nil {
			return nil, password, err
		}
	}
	for _, safe := range safes {
		more, err := openSafe(safe, password)
		if errors.Is(err, pbe.ErrPassword) && passwordText == "" {
			err = errors.New("it is encrypted, and its password is not set")
		}
		if err != nil {
			return nil, password, err
		}
		bags = append(bags, more...)
	}
	return bags, password, nil
}

func openSafe(safe contentInfo, password pbe.Password) (bags []safeBag, err error) {
	switch safe.Type.String() {
	case plainContent:
		var plain []byte
		if unmarshal(safe.Content.Bytes, &plain) != nil {
			return nil, errCutShort
		}
		err = unmarshalBER(plain, &bags)
		return bags, err
	case encryptedContent:
		plain, err := decryptSafe(safe, password)
		if err == nil && unmarshalBER(plain, &bags) != nil {
			err = pbe.ErrPassword
		}
		return bags, err
	}
	return nil, fmt.Errorf("a part of it has type %s, which no password opens", safe.Type)
}

func decryptSafe(safe contentInfo, password pbe.Password) ([]byte, error) {
	var encrypted struct {
		Version int
		Info    struct {
			Type      asn1.ObjectIdentifier
			Algorithm pkix.AlgorithmIdentifier
			Data      asn1.RawValue
		}
	}
	if unmarshal(safe.Content.Bytes, &encrypted) != nil {
		return nil, errCutShort
	}
	// The data is an octet string under an implicit tag, which hid from unmarshalBER that it may be in pieces.
	data := encrypted.Info.Data.Bytes
	if encrypted.Info.Data.IsCompound {
		const stringInPieces = 0x24
		if err := unmarshalBER(encodeDER(stringInPieces, data), &data); err != nil {
			return nil, err
		}
	}
	return pbe.Decrypt(encrypted.Info.Algorithm, data, password)
}
