package access

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
)

type secretHash = [sha256.Size]byte

// Keyring holds the tokens that a service accepts.
type Keyring struct {
	path           string
	internalTokens []Token
	// content is the file content that was last loaded.
	content []byte
	tokens  atomic.Pointer[map[secretHash]*Token]
}

// OpenKeyring reads the file at path. It also accepts internalTokens, which exist only in this process.
func OpenKeyring(path string, internalTokens []Token) (*Keyring, error) {
	keyring := &Keyring{path: path, internalTokens: internalTokens}
	keyring.tokens.Store(new(map[secretHash]*Token))
	err := keyring.Reload()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the token file %s does not exist; create it with `evalctl token create NAME --role admin`", path)
	}
	return keyring, err
}

// Reload applies the file's changes. On an error, the previous tokens stay valid.
// Only one goroutine may call it.
func (k *Keyring) Reload() error {
	content, err := os.ReadFile(k.path)
	if err != nil || (k.content != nil && bytes.Equal(content, k.content)) {
		return err
	}
	listed, err := parseFile(k.path, content)
	if err != nil {
		return err
	}
	previous := *k.tokens.Load()
	tokens := map[secretHash]*Token{}
	for _, token := range slices.Concat(listed, k.internalTokens) {
		key := token.decodeHash()
		tokens[key] = &token
		// An unchanged token keeps its address, which IsCurrent compares.
		if reflect.DeepEqual(previous[key], &token) {
			tokens[key] = previous[key]
		}
	}
	k.content = content
	k.tokens.Store(&tokens)
	return nil
}

// FindToken returns a secret's token, or nil. The lookup time depends only on the hash, so it leaks nothing about a secret.
func (k *Keyring) FindToken(secret string) *Token {
	return (*k.tokens.Load())[sha256.Sum256([]byte(secret))]
}

// IsCurrent reports whether a token that FindToken returned has been neither revoked nor changed.
func (k *Keyring) IsCurrent(token *Token) bool {
	return (*k.tokens.Load())[token.decodeHash()] == token
}

func (t *Token) decodeHash() (key secretHash) {
	_, _ = hex.Decode(key[:], []byte(t.SHA256)) // validateTokens has checked the digits.
	return key
}
