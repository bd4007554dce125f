package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/evalloop/evalloop/schema"
)

const (
	fileSchema = "evalloop-tokens/1"
	// secretPrefix lets secret scanners identify a leaked token.
	secretPrefix      = "elt_"
	lockRetryInterval = 10 * time.Millisecond
)

type tokenFile struct {
	Schema string  `json:"schema"`
	Tokens []Token `json:"tokens"`
}

// GenerateSecret returns a new secret and stores its hash in token. The secret has 130 random bits, so a fast hash is enough.
func GenerateSecret(token *Token) (secret string) {
	secret = secretPrefix + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	token.SHA256 = hex.EncodeToString(hash[:])
	return secret
}

// ReadTokenFile returns the tokens in the file at path.
func ReadTokenFile(path string) ([]Token, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, data)
}

func parseFile(path string, data []byte) ([]Token, error) {
	tokens, err := decodeFile(data)
	if err != nil {
		return nil, fmt.Errorf("invalid token file %s: %w", path, err)
	}
	return tokens, nil
}

func decodeFile(data []byte) ([]Token, error) {
	text, err := schema.DecodeText(data)
	if err == nil {
		err = schema.ValidateJSON(text)
	}
	if err != nil {
		return nil, err
	}
	var file tokenFile
	// Strict decoding matters here: if a misspelled "profiles" were ignored, the token would allow every profile.
	err = schema.UnmarshalStrict([]byte(text), &file)
	if file.Schema != fileSchema {
		return nil, fmt.Errorf("unsupported schema %.40q; expected %q", file.Schema, fileSchema)
	}
	if err != nil {
		return nil, err
	}
	return file.Tokens, validateTokens(file.Tokens)
}

func validateTokens(tokens []Token) error {
	var problems schema.Problems
	names := map[[2]string]bool{}
	hashes := map[string]bool{}
	for i, token := range tokens {
		prefix := fmt.Sprintf("tokens[%d].", i)
		name := [2]string{token.Tenant, token.Name}
		token.Validate(prefix, &problems)
		if names[name] {
			problems.Add(prefix+"name", "duplicate token name %q", token.Name)
		}
		if len(token.SHA256) != 2*sha256.Size || strings.Trim(token.SHA256, "0123456789abcdef") != "" || hashes[token.SHA256] {
			problems.Add(prefix+"sha256", "must be a SHA-256 hash of 64 lower-case hex digits, and unique among the tokens")
		}
		names[name] = true
		hashes[token.SHA256] = true
	}
	return problems.Err()
}

// CreateToken adds a token to the file at path, which need not exist yet, and returns its secret.
func CreateToken(ctx context.Context, path string, token Token) (secret string, err error) {
	var problems schema.Problems
	token.Validate("", &problems)
	if len(problems) > 0 {
		return "", problems
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	secret = GenerateSecret(&token)
	return secret, updateFile(ctx, path, func(tokens []Token) ([]Token, error) {
		if findTokenIndex(tokens, token.Tenant, token.Name) >= 0 {
			return nil, newProblemError("the tenant %q already has a token named %q; revoke it, or choose another name", token.Tenant, token.Name)
		}
		return append(tokens, token), nil
	})
}

// RevokeToken removes a token from the file at path.
func RevokeToken(ctx context.Context, path, tenant, name string) error {
	return updateFile(ctx, path, func(tokens []Token) ([]Token, error) {
		i := findTokenIndex(tokens, tenant, name)
		if i < 0 {
			return nil, newProblemError("the tenant %q has no token with that name in %s; run `token list` to see names and tenants", tenant, path)
		}
		return slices.Delete(tokens, i, i+1), nil
	})
}

// newProblemError returns an error that commands treat as invalid input.
func newProblemError(format string, args ...any) error {
	return schema.Problems{{Message: fmt.Sprintf(format, args...)}}
}

func findTokenIndex(tokens []Token, tenant, name string) int {
	return slices.IndexFunc(tokens, func(token Token) bool { return token.Tenant == tenant && token.Name == name })
}

// updateFile applies change to the tokens in the file at path, under a file lock. It replaces the file atomically, so that
// services can read it without the lock.
func updateFile(ctx context.Context, path string, change func([]Token) ([]Token, error)) error {
	// Renaming onto a symbolic link would leave its target unchanged, and services may read the target.
	target, _ := filepath.EvalSymlinks(path) // A file that does not exist yet has no target.
	path = cmp.Or(target, path)
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return fmt.Errorf("locking the token file %s: %w", path, err)
	}
	defer lock.Close()
	tokens, err := ReadTokenFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	tokens, err = change(tokens)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(tokenFile{fileSchema, tokens}, "", "  ")
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(append(data, '\n')))
}
