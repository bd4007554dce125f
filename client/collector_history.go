package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/stats"
)

// GetChart returns success rates and latencies over time, by provider and model.
func (c *Collector) GetChart(ctx context.Context, options stats.ChartOptions) (stats.Chart, error) {
	query := encodeNonEmptyParameters(map[string]string{"provider": options.Provider, "model": options.Model})
	for name, at := range map[string]time.Time{"from": options.From, "to": options.To} {
		if !at.IsZero() {
			query.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if options.Step != 0 {
		query.Set("step", options.Step.String())
	}
	if options.Limit != 0 {
		query.Set("limit", strconv.Itoa(options.Limit))
	}
	return callJSON[stats.Chart](ctx, c.service, request{method: http.MethodGet, path: "/chart", query: query})
}

// ExportDays is the response of GET /export/days.
type ExportDays struct {
	// Days are UTC days such as "2027-01-02", oldest first.
	Days []string `json:"days"`
}

// ListExportDays lists the days whose events can be exported.
func (c *Collector) ListExportDays(ctx context.Context) ([]string, error) {
	response, err := callJSON[ExportDays](ctx, c.service, request{method: http.MethodGet, path: "/export/days"})
	return response.Days, err
}

// DownloadExport returns the events of a UTC day, such as "2027-01-02", as a Parquet file. The caller closes it.
func (c *Collector) DownloadExport(ctx context.Context, day string) (io.ReadCloser, error) {
	return c.downloadFile(ctx, request{method: http.MethodGet, path: "/export", query: url.Values{"day": {day}}})
}
