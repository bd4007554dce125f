package client

import (
	"context"
	"io"
	"net/http"
)

// DownloadBackup returns the registry's SQLite file. With PostgreSQL it fails with status 501. The caller closes it.
func (r *Registry) DownloadBackup(ctx context.Context) (io.ReadCloser, error) {
	return r.downloadFile(ctx, request{method: http.MethodGet, path: "/backup"})
}

// DownloadBackup returns the collector's DuckDB file. The caller closes it.
func (c *Collector) DownloadBackup(ctx context.Context) (io.ReadCloser, error) {
	return c.downloadFile(ctx, request{method: http.MethodGet, path: "/backup"})
}

// DownloadLedgers returns a copy of the routers' spend ledgers in the collector's NATS. The caller closes it.
func (c *Collector) DownloadLedgers(ctx context.Context) (io.ReadCloser, error) {
	return c.downloadFile(ctx, request{method: http.MethodGet, path: "/backup/ledgers"})
}

func (s service) downloadFile(ctx context.Context, r request) (io.ReadCloser, error) {
	response, err := s.sendRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
