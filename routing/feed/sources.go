package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
)

const (
	longPollTimeout  = 30 * time.Second
	fetchTimeout     = 30 * time.Second
	urlPollInterval  = 5 * time.Minute
	filePollInterval = time.Second
	maxResponseBytes = 256 << 20
)

// source is a registry ref, a URL or a file that provides one scorecard.
type source struct {
	// location is the element of Options.Sources. It may contain credentials.
	location string
	// name is safe to log: a URL's credentials and query are removed.
	name         string
	isFile       bool
	pollInterval time.Duration
	fetch        fetchFunc
}

// fetchFunc returns the source's content, or nil if that still matches etag.
type fetchFunc func(ctx context.Context, etag string) (*content, error)

// content is the result of one fetch. Document is nil if the source has no scorecard.
type content struct {
	Document []byte `json:"document"`
	Version  int    `json:"version"`
	etag     string
}

func newSource(location string, registry *client.Registry) source {
	if parsed, err := url.Parse(location); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		redacted := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}
		return source{location: location, name: redacted.String(), pollInterval: urlPollInterval, fetch: newURLFetcher(location)}
	}
	if strings.EqualFold(filepath.Ext(location), ".json") || filepath.IsAbs(location) || strings.HasPrefix(location, ".") {
		return source{location: location, name: location, isFile: true, pollInterval: filePollInterval, fetch: newFileFetcher(location)}
	}
	return source{location: location, name: location, fetch: newRefFetcher(location, registry)}
}

// newRefFetcher long-polls one ref. Each ref has its own poll, so that the live scorecard, which may change every
// second, does not cause large, unchanged scorecards to be sent again.
func newRefFetcher(ref string, registry *client.Registry) fetchFunc {
	return func(ctx context.Context, etag string) (*content, error) {
		if registry == nil {
			return nil, fmt.Errorf("scorecard source %q is a registry ref, but no registry is configured", ref)
		}
		ctx, cancel := context.WithTimeout(ctx, longPollTimeout+fetchTimeout)
		defer cancel()
		response, err := registry.PollFeed(ctx, []string{ref}, etag, longPollTimeout)
		if err != nil || response == nil {
			return nil, err
		}
		if response.ETag == "" {
			return nil, fmt.Errorf("feed response for ref %q has no ETag header; check the registry URL", ref)
		}

		latest := &content{etag: response.ETag}
		if len(response.Scorecards) > 0 {
			latest.Document = response.Scorecards[0].Scorecard
			latest.Version = response.Scorecards[0].Version
		}
		return latest, nil
	}
}

func newFileFetcher(path string) fetchFunc {
	return func(_ context.Context, etag string) (*content, error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		latest := &content{etag: fmt.Sprint(info.ModTime().UnixNano(), info.Size())}
		if latest.etag == etag {
			return nil, nil
		}
		latest.Document, err = os.ReadFile(path)
		return latest, err
	}
}

func newURLFetcher(address string) fetchFunc {
	return func(ctx context.Context, etag string) (*content, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		if etag != "" {
			request.Header.Set("If-None-Match", etag)
		}

		response, err := http.DefaultClient.Do(request)
		if err != nil {
			// The *url.Error repeats the URL, whose query may contain a token.
			return nil, errors.Unwrap(err)
		}
		defer response.Body.Close()

		switch response.StatusCode {
		case http.StatusNotModified:
			return nil, nil
		case http.StatusOK:
			document, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
			return &content{Document: document, etag: response.Header.Get("ETag")}, err
		default:
			return nil, fmt.Errorf("unexpected HTTP status %d", response.StatusCode)
		}
	}
}
