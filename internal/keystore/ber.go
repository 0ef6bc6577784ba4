package keystore

import (
	"bytes"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// maxBERDepth is twice the depth of any part of a PKCS#12 file.
const maxBERDepth = 24

// unmarshalBER also takes the indefinite lengths and the strings in pieces that
// Bouncy Castle and NSS write, and that encoding/asn1 refuses. Like Java, it
// ignores what follows the value.
func unmarshalBER(ber []byte, into any) error {
	input := cryptobyte.String(ber)
	tag, content, ok := readBER(&input, 0)
	if !ok || unmarshal(encodeDER(tag, content), into) != nil {
		return errCutShort
	}
	return nil
}

// readBER takes one value from the input, and returns its content as DER.
func readBER(input *cryptobyte.String, depth int) (tag asn1.Tag, content []byte, ok bool) {
	const indefinite, longestLength = 0x80, 3
	var first uint8
	if depth > maxBERDepth || !input.ReadUint8((*uint8)(&tag)) || !input.ReadUint8(&first) {
		return 0, nil, false
	}
	inside := input
	if first != indefinite {
		length := int(first)
		if first > indefinite {
			var digits []byte
			if !input.ReadBytes(&digits, int(first-indefinite)) || len(bytes.TrimLeft(digits, "\x00")) > longestLength {
				return 0, nil, false
			}
			length = 0
			for _, digit := range digits {
				length = length<<8 | int(digit)
			}
		}
		if inside = new(cryptobyte.String); !input.ReadBytes((*[]byte)(inside), length) {
			return 0, nil, false
		}
	}
	if tag != tag.Constructed() {
		return tag, *inside, first != indefinite
	}

	inPieces := tag == asn1.OCTET_STRING.Constructed()
	for first == indefinite && !bytes.HasPrefix(*inside, []byte{0, 0}) || first != indefinite && !inside.Empty() {
		childTag, child, ok := readBER(inside, depth+1)
		if !ok {
			return 0, nil, false
		}
		if !inPieces {
			child = encodeDER(childTag, child)
		}
		content = append(content, child...)
	}
	if inPieces {
		tag = asn1.OCTET_STRING
	}
	return tag, content, first != indefinite || input.Skip(2)
}

// encodeDER returns nothing for a tag of several bytes, which PKCS#12 does not use.
func encodeDER(tag asn1.Tag, content []byte) []byte {
	var builder cryptobyte.Builder
	builder.AddASN1(tag, func(b *cryptobyte.Builder) { b.AddBytes(content) })
	der, _ := builder.Bytes()
	return der
}
