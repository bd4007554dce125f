package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Collection is a kind of document that runs refer to, and the first segment of its URLs.
type Collection string

// The collections.
const (
	Datasets  Collection = "datasets"
	Harnesses Collection = "harnesses"
	Judges    Collection = "judges"
)

// Definition names a stored dataset, harness or judge, which is immutable.
type Definition struct {
	ID        string    `json:"id"`
	Version   string    `json:"version"`
	Digest    string    `json:"digest"`
	CreatedAt time.Time `json:"createdAt"`
}

func (c Collection) buildPath(id, version string) string {
	return buildItemPath(string(c), id) + "/" + url.PathEscape(version)
}

// PutDefinition stores a document. It is idempotent, and different content for an existing version gets a 409.
func (r *Registry) PutDefinition(ctx context.Context, collection Collection, id, version string, document []byte) (Definition, error) {
	path := collection.buildPath(id, version)
	return callJSON[Definition](ctx, r.service, request{method: http.MethodPut, path: path, body: document})
}

// GetDefinition returns a stored document. The version may be "latest".
func (r *Registry) GetDefinition(ctx context.Context, collection Collection, id, version string) (json.RawMessage, error) {
	return callJSON[json.RawMessage](ctx, r.service, request{method: http.MethodGet, path: collection.buildPath(id, version)})
}

// ListDefinitions returns a page of a collection's versions, newest first.
func (r *Registry) ListDefinitions(ctx context.Context, collection Collection, cursor string) (List[Definition], error) {
	return getPage[Definition](ctx, r.service, "/"+string(collection), cursor)
}
