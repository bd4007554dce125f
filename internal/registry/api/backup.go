package api

import (
	"context"
	"io"
	"net/http"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
)

const sqliteMediaType = "application/vnd.sqlite3"

// BackupSource is the part of *store.Store that GET /backup uses.
type BackupSource interface {
	StreamBackup(ctx context.Context, send func(file io.Reader, size int64)) error
}

// backupHandler serves a copy of the database.
type backupHandler struct {
	source BackupSource
}

func (h backupHandler) listRoutes() []route {
	return []route{{
		pattern:  "GET /backup",
		rule:     access.Operate,
		handle:   h.handleDownloadBackup,
		summary:  "Download a copy of the SQLite file, with every tenant's data",
		isGlobal: true,
		responses: []openapi.Response{
			{Status: http.StatusOK, Description: "A consistent snapshot.", Body: openapi.NewMediaBody(sqliteMediaType)},
			{Status: http.StatusNotImplemented, Description: "The database is PostgreSQL."},
		},
	}}
}

func (h backupHandler) handleDownloadBackup(r *request) error {
	return h.source.StreamBackup(r.Context(), func(file io.Reader, size int64) {
		r.gin.DataFromReader(http.StatusOK, size, sqliteMediaType, file, nil)
	})
}
