package routing

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/cache"
	"github.com/evalloop/evalloop/routing/internal/output"
)

// Cache keys and entries are stored. Keys hash the output of encoding/json v1, whose bytes must not change.

// entrySeparator separates the provider, the model and the body in a cache entry.
var entrySeparator = []byte("\n")

type cacheKey = [sha256.Size]byte

// responseCache stores answers under a digest of the request and the config.
type responseCache struct {
	entries *cache.Cache
	// configDigests is keyed by profile name. The key "" is for requests that name no profile.
	configDigests map[string][]byte
}

// computeConfigDigests hashes, for each profile, the settings that can affect an answer.
func computeConfigDigests(config *Config) map[string][]byte {
	providerSettings := map[string]any{}
	for name, provider := range config.Providers {
		providerSettings[name] = []any{provider.Type, provider.BaseURL, provider.Region, provider.SendTemperature, provider.Reasoning}
	}
	commonJSON, _ := json.Marshal([]any{providerSettings, config.Lists, config.Trust}) // A valid config always encodes.

	digests := map[string][]byte{}
	for _, name := range append(listSortedKeys(config.Profiles), "") {
		profileJSON, _ := json.Marshal(config.Profiles[name])
		digest := sha256.Sum256(slices.Concat(commonJSON, profileJSON))
		digests[name] = digest[:]
	}
	return digests
}

// computeKey returns the cache key for profile, options and body. It hashes every input that affects the answer, so an
// options.CacheKey that is reused for different requests causes a miss and never returns another request's answer.
func (c *responseCache) computeKey(profile string, options *CallOptions, body *providers.Request) (key cacheKey) {
	prefix := append(make([]byte, 0, 128), c.configDigests[profile]...)
	prefix = strconv.AppendBool(prefix, body.IsEmbedding())
	prefix = strconv.AppendQuote(prefix, options.Tenant)
	prefix = strconv.AppendQuote(prefix, options.CacheKey)
	for _, step := range options.Route {
		prefix = strconv.AppendQuote(prefix, step.Provider)
		prefix = strconv.AppendQuote(prefix, step.Model)
	}
	if options.Quality != nil {
		qualityJSON, _ := json.Marshal(options.Quality) // A valid query always encodes.
		prefix = append(prefix, qualityJSON...)
	}

	hash := sha256.New()
	hash.Write(append(prefix, '\n'))
	body.WriteFingerprint(hash)
	hash.Sum(key[:0])
	return key
}

// getAnswer returns the cached answer for key, or nil on a cache miss. key does not cover an application's validator,
// so a cached answer must also pass validator.
func (c *responseCache) getAnswer(ctx context.Context, key cacheKey, format providers.Format, validator output.Validator) *Answer {
	entry, found := c.entries.Get(ctx, key)
	if !found {
		return nil
	}
	fields := bytes.SplitN(entry, entrySeparator, 3)
	if len(fields) != 3 {
		return nil
	}
	body, err := validator.ValidateResponse(format, bytes.Clone(fields[2]))
	if err != nil {
		return nil
	}
	return &Answer{Provider: string(fields[0]), Model: string(fields[1]), Body: body, Cached: true, format: format}
}

// putAnswer caches answer under key for ttl. It skips an answer that a spend limit truncated, because other callers
// would have received the complete answer.
func (c *responseCache) putAnswer(key cacheKey, answer *Answer, ttl time.Duration) {
	if answer.MaxTokens != 0 && answer.format.IsTruncated(answer.Body) {
		return
	}
	entry := slices.Concat([]byte(answer.Provider), entrySeparator, []byte(answer.Model), entrySeparator, answer.Body)
	c.entries.Put(key, entry, ttl)
}
