package access

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"
)

// A session ticket is a token's secret and an expiry time, encrypted with a key derived from the
// token's hash. Any service with the token file can decrypt it, and revoking the token invalidates it.
const (
	ticketIDBytes = 8
	expiryBytes   = 8
)

// EncryptSessionTicket returns a ticket that represents secret until expiresAt without revealing it.
func EncryptSessionTicket(secret string, expiresAt time.Time) string {
	tokenHash := sha256.Sum256([]byte(secret))
	content := append(binary.BigEndian.AppendUint64(nil, uint64(expiresAt.Unix())), secret...)
	return base64.RawURLEncoding.EncodeToString(newTicketCipher(tokenHash).Seal(deriveTicketID(tokenHash), nil, content, nil))
}

// DecryptSessionTicket returns a ticket's secret, or "" if the ticket is forged, expired or for a token that k does not have.
func (k *Keyring) DecryptSessionTicket(ticket string, now time.Time) (secret string) {
	ciphertext, err := base64.RawURLEncoding.DecodeString(ticket)
	if err != nil {
		return ""
	}
	for tokenHash := range *k.tokens.Load() {
		if encrypted, matchesToken := bytes.CutPrefix(ciphertext, deriveTicketID(tokenHash)); matchesToken {
			content, err := newTicketCipher(tokenHash).Open(nil, nil, encrypted, nil)
			if err == nil && len(content) > expiryBytes && now.Unix() < int64(binary.BigEndian.Uint64(content)) {
				return string(content[expiryBytes:])
			}
		}
	}
	return ""
}

func deriveKey(purpose string, tokenHash secretHash) []byte {
	key := sha256.Sum256(slices.Concat([]byte(purpose), tokenHash[:]))
	return key[:]
}

func deriveTicketID(tokenHash secretHash) []byte {
	return deriveKey("ticket id", tokenHash)[:ticketIDBytes]
}

func newTicketCipher(tokenHash secretHash) cipher.AEAD {
	// Neither constructor fails for a 32-byte key.
	block, _ := aes.NewCipher(deriveKey("ticket key", tokenHash))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
