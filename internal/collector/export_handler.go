package collector

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	// exportTimeout limits the time to write an export or a backup, not the time to download it.
	exportTimeout = time.Hour

	parquetMediaType = "application/vnd.apache.parquet"
	backupMediaType  = "application/octet-stream"
	ledgersMediaType = "application/jsonl"
)

// exportHandler serves Parquet exports and backups.
type exportHandler struct {
	store              warehouse.Exporter
	js                 jetstream.JetStream
	reads              *readRunner
	hasScheduledExport bool
}

func (h *exportHandler) registerRoutes(routes *httpserver.Routes) {
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/export", Rule: access.ReadLive, Handler: rejectOtherShards(h.handleExportDay),
		Operation: openapi.Operation{
			Summary: "Export one day's events as Parquet",
			Parameters: []openapi.Parameter{
				openapi.NewQueryParameter[string]("day", "A UTC date as YYYY-MM-DD. Today's file has the events stored so far.").AsRequired(),
			},
			Responses: []openapi.Response{
				{Status: 200, Description: "The rows of the view attempts.", Body: openapi.NewMediaBody(parquetMediaType)},
				{Status: 400, Description: "The day parameter is missing or is not a YYYY-MM-DD date."},
				{Status: 410, Description: "The day's events were deleted because they exceeded collector.retention."},
				{Status: 429, Description: "The limit of 2 concurrent exports was reached."},
			},
		},
	})
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/export/days", Rule: access.ReadLive, Handler: rejectOtherShards(h.handleListExportDays),
		Operation: openapi.Operation{
			Summary: "List the days that have events to export",
			Responses: []openapi.Response{
				{Status: 200, Description: "UTC dates as YYYY-MM-DD, oldest first.", Body: openapi.NewJSONBody[client.ExportDays]()},
			},
		},
	})
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/backup", Rule: access.Operate, Handler: rejectOtherShards(h.handleBackup),
		Operation: openapi.Operation{
			Summary: "Download a copy of the DuckDB file",
			Responses: []openapi.Response{
				{Status: 200, Description: "A consistent snapshot of the database.", Body: openapi.NewMediaBody(backupMediaType)},
				{Status: 429, Description: "The limit of 1 concurrent backup was reached."},
			},
		},
	})
	routes.Register(httpserver.Route{
		Method: http.MethodGet, Path: "/backup/ledgers", Rule: access.Operate, Handler: h.handleBackupLedgers,
		Operation: openapi.Operation{
			Summary: "Download a copy of the routers' spend ledgers",
			Responses: []openapi.Response{
				{Status: 200, Description: "The spend ledgers in JSON Lines format.", Body: openapi.NewMediaBody(ledgersMediaType)},
				{Status: 503, Description: "NATS is unreachable."},
			},
		},
	})
}

func (h *exportHandler) handleExportDay(c *gin.Context) error {
	day, err := time.Parse(time.DateOnly, c.Query("day"))
	if err != nil {
		return schema.Problems{{Path: "day", Message: "must be a UTC date such as 2027-01-02; GET /export/days lists the dates with events"}}
	}

	headers := map[string]string{"Content-Disposition": `attachment; filename="attempts-` + day.Format(time.DateOnly) + `.parquet"`}
	return h.reads.runRead(c, exportRead, exportTimeout, func(ctx context.Context) error {
		return h.store.ExportDay(ctx, day, func(file io.Reader, size int64) {
			c.DataFromReader(http.StatusOK, size, parquetMediaType, file, headers)
		})
	})
}

func (h *exportHandler) handleListExportDays(c *gin.Context) error {
	return h.reads.runRead(c, exportRead, exportTimeout, func(ctx context.Context) error {
		days, err := h.store.ListExportDays(ctx)
		if err != nil {
			return err
		}
		c.PureJSON(http.StatusOK, client.ExportDays{Days: days})
		return nil
	})
}

func (h *exportHandler) handleBackup(c *gin.Context) error {
	return h.reads.runRead(c, backupRead, exportTimeout, func(ctx context.Context) error {
		return h.store.Backup(ctx, h.hasScheduledExport, func(file io.Reader, size int64) {
			c.DataFromReader(http.StatusOK, size, backupMediaType, file, nil)
		})
	})
}

func (h *exportHandler) handleBackupLedgers(c *gin.Context) error {
	if !h.js.Conn().IsConnected() {
		return httpserver.NewError(http.StatusServiceUnavailable, "cannot back up the spend ledgers: NATS is unreachable")
	}
	return h.reads.runRead(c, backupRead, exportTimeout, func(ctx context.Context) error {
		// Buffering gives the response a Content-Length, from which the client can detect truncation.
		var ledgers bytes.Buffer
		if err := state.SaveLedgers(ctx, h.js, &ledgers); err != nil {
			return err
		}
		c.DataFromReader(http.StatusOK, int64(ledgers.Len()), ledgersMediaType, &ledgers, nil)
		return nil
	})
}
