package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A document id is a prefix, random hex digits and a checksum. The checksum encodes whether the document may be
// downsampled, so a downsampled id can be distinguished from an unknown one without tombstones, of which there would be
// thirty million a year. The checksum is not a secret: forging it only turns ErrNotFound into ErrDownsampled.
const (
	idRandomBytes   = 7
	idChecksumBytes = 3
)

var idPrefixes = map[Kind]string{Scorecards: "sc_", Candidates: "cd_"}

// NewRandomID returns an id for anything other than a document.
func NewRandomID(prefix string) string {
	return prefix + generateRandomHex(idRandomBytes+idChecksumBytes)
}

// NewID returns a value for Document.ID, for a document that is stored later.
func NewID(scope Scope) string {
	return newDocumentID(scope, false)
}

func newDocumentID(scope Scope, isDownsamplable bool) string {
	return appendChecksum(scope, idPrefixes[scope.Kind]+generateRandomHex(idRandomBytes), isDownsamplable)
}

func generateRandomHex(byteCount int) string {
	random := make([]byte, byteCount)
	rand.Read(random)
	return hex.EncodeToString(random)
}

func appendChecksum(scope Scope, prefix string, isDownsamplable bool) string {
	checksum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s %t", scope.Tenant, scope.Kind, prefix, isDownsamplable))
	return prefix + hex.EncodeToString(checksum[:idChecksumBytes])
}

func isDownsamplableID(scope Scope, id string) bool {
	prefix := id[:max(0, len(id)-2*idChecksumBytes)]
	return id == appendChecksum(scope, prefix, true)
}
