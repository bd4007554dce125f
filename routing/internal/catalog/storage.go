package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"

	"github.com/evalloop/evalloop/routing/state"
)

const (
	storeTimeout = time.Second
	// storeTTL expires the catalogs of providers that have been removed from the config.
	storeTTL = 30 * 24 * time.Hour
)

// storage persists encoded catalogs.
type storage interface {
	// loadCatalog returns nil for an absent key.
	loadCatalog(ctx context.Context, key string) ([]byte, error)
	saveCatalog(ctx context.Context, key string, data []byte) error
}

// computeStorageKey returns the key under which the source's catalog is persisted. The key is a hash, because the URL
// in Identity may contain a secret.
func (s Source) computeStorageKey() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.Name+"\n"+s.Identity)))
}

func (c *Cache) persistCatalog(entry *cacheEntry, catalog *Catalog) {
	key := entry.computeStorageKey()
	data, err := json.Marshal(catalog.document)
	if err == nil {
		err = errors.Join(c.disk.saveCatalog(c.ctx, key, data), c.shared.saveCatalog(c.ctx, key, data))
	}
	if err != nil && c.ctx.Err() == nil {
		c.options.Log.Warn("failed to persist the model catalog", "provider", entry.Name, "problem", err)
	}
}

// restoreCatalog installs the catalog from source if it is newer than the cached one.
func (c *Cache) restoreCatalog(entry *cacheEntry, source storage) {
	key := entry.computeStorageKey()
	var persisted document
	data, err := source.loadCatalog(c.ctx, key)
	if err == nil && data != nil {
		err = json.Unmarshal(data, &persisted)
	}
	if err == nil && entry.replaceCatalogIfNewer(New(persisted.Models, persisted.RequestedIDs, persisted.CheckedAt)) {
		c.notifyChange()
		err = c.disk.saveCatalog(c.ctx, key, data) // Another router may have fetched it.
	}
	if err != nil && c.ctx.Err() == nil {
		c.options.Log.Warn("failed to load the persisted model catalog", "provider", entry.Name, "problem", err)
	}
}

// diskStorage stores each catalog as KEY.json in dir. If dir is "", it stores nothing.
type diskStorage struct{ dir string }

func (s diskStorage) buildPath(key string) string {
	return filepath.Join(s.dir, key+".json")
}

func (s diskStorage) loadCatalog(_ context.Context, key string) ([]byte, error) {
	if s.dir == "" {
		return nil, nil
	}
	data, err := os.ReadFile(s.buildPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (s diskStorage) saveCatalog(_ context.Context, key string, data []byte) error {
	if s.dir == "" {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(s.buildPath(key), bytes.NewReader(data))
}

// sharedStorage stores catalogs in state.BucketCatalogs. If store is nil, it stores nothing.
type sharedStorage struct{ store state.Store }

func (s sharedStorage) loadCatalog(ctx context.Context, key string) ([]byte, error) {
	if s.store == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	entry, err := s.store.Get(ctx, state.BucketCatalogs, key)
	return entry.Value, err
}

func (s sharedStorage) saveCatalog(ctx context.Context, key string, data []byte) error {
	if s.store == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Put(ctx, state.BucketCatalogs, key, data, storeTTL)
}
