package documents

import (
	"crypto/sha256"
	"encoding/hex"
)

// Buffers is one JSON text in consecutive slices, which avoids copying large cached documents.
type Buffers [][]byte

// Len returns the total number of bytes.
func (b Buffers) Len() (byteCount int) {
	for _, buffer := range b {
		byteCount += len(buffer)
	}
	return byteCount
}

// ComputeDigest returns "sha256:" and the hex SHA-256 of the concatenated buffers.
func ComputeDigest(buffers ...[]byte) string {
	hash := sha256.New()
	for _, buffer := range buffers {
		hash.Write(buffer)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// AppendMember adds the member key to the end of object, a compact JSON object with at least one member.
func AppendMember(object []byte, key string, value []byte) Buffers {
	return Buffers{object[:len(object)-1], []byte(`,"` + key + `":`), value, []byte("}")}
}

func appendCases(body, cases []byte) Buffers {
	return AppendMember(body, "cases", cases)
}
