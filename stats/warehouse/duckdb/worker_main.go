package duckdb

import (
	"context"
	"database/sql"
	"encoding/gob"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	// maxWorkerDataBytes is an RLIMIT_DATA that applies even if the collector is too busy to poll the worker's memory.
	// It exceeds maxWorkerBytes because it also counts pages that are mapped but not resident.
	maxWorkerDataBytes = 2 << 30
	// maxWorkerThreads is the largest thread count for which DuckDB's memory_limit suffices.
	maxWorkerThreads = 4
)

// workerConfig is the first message on a worker's stdin. Each later message is a query.
type workerConfig struct{ Path, ExportDir, TempDir string }

// workerResponse has exactly one field set.
type workerResponse struct {
	Table         *warehouse.Table
	QueryError    string
	InternalError string
}

func newWorkerResponse(table *warehouse.Table, err error) workerResponse {
	if queryErr, ok := errors.AsType[*warehouse.QueryError](err); ok {
		return workerResponse{QueryError: queryErr.Message}
	}
	if err != nil {
		return workerResponse{InternalError: err.Error()}
	}
	return workerResponse{Table: table}
}

func (r workerResponse) toResult() (*warehouse.Table, error) {
	switch {
	case r.QueryError != "":
		return nil, &warehouse.QueryError{Message: r.QueryError}
	case r.InternalError != "":
		return nil, errors.New(r.InternalError)
	case r.Table.Rows == nil:
		r.Table.Rows = []jsontext.Value{}
	}
	return r.Table, nil
}

// init runs the worker if this process was started as workerProcessName. Dispatching in init rather than in main lets any
// program that opens a Store, including a test, be its own worker executable.
func init() {
	if len(os.Args) == 1 && os.Args[0] == workerProcessName {
		runWorker()
	}
}

// runWorker runs the queries from stdin and writes their responses to stdout. It never returns. The process exits when its
// stdin closes, even during a query.
func runWorker() {
	applyResourceLimits()
	stdin, stdout := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var config workerConfig
	decodeMessageOrExit(stdin, &config)

	queries := make(chan string)
	go func() {
		for {
			var query string
			decodeMessageOrExit(stdin, &query)
			queries <- query
		}
	}()

	pool, openErr := config.openInstance()
	for query := range queries {
		response := newWorkerResponse(nil, openErr)
		if openErr == nil {
			response = newWorkerResponse(config.runQuery(pool, query))
		}
		_ = stdout.Encode(response) // If stdout is closed, so is stdin.
	}
}

func decodeMessageOrExit(stdin *gob.Decoder, target any) {
	if stdin.Decode(target) != nil {
		// Unlike exit, SIGKILL runs no C++ destructors while DuckDB's threads are active.
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
}

// applyResourceLimits sets this process's OOM score, RLIMIT_CORE and RLIMIT_DATA, where the operating system supports them.
func applyResourceLimits() {
	// Make this process the first choice of the Linux OOM killer.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	if mappedBytes := readProcessStatus(os.Getpid()).VmData; mappedBytes > 0 {
		limit := mappedBytes + maxWorkerDataBytes
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit})
	}
}

// openInstance starts an in-memory DuckDB instance. That takes longer than most queries, so the instance is reused.
func (c workerConfig) openInstance() (*sql.DB, error) {
	pool, err := newPool("")
	if err != nil {
		return nil, err
	}
	_ = os.MkdirAll(filepath.Dir(c.TempDir), 0o700) // Few queries need the directory, and DuckDB reports the error to those.

	workerSettings := fmt.Sprintf(`set threads = %d; set temp_directory = %s;
		set allowed_paths = [%[3]s, %[3]s || '.wal', %[3]s || '.wal.checkpoint', %[3]s || '.wal.recovery'];`,
		min(runtime.GOMAXPROCS(0), maxWorkerThreads), quoteLiteral(c.TempDir), quoteLiteral(c.Path))
	_, err = pool.Exec(workerSettings + fmt.Sprintf(settingsSQL, maxTempGiB/warehouse.MaxConcurrentQueries, quoteLiteral(c.ExportDir)))
	return pool, err
}

// runQuery validates query and returns its result. It attaches the file only for the duration of the query, because the file
// changes between queries.
func (c workerConfig) runQuery(pool *sql.DB, query string) (*warehouse.Table, error) {
	ctx := context.Background()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	if err := validateStatement(ctx, conn, query); err != nil {
		return nil, classifyQueryError(err)
	}
	if _, err := conn.ExecContext(ctx, "attach "+quoteLiteral(c.Path)+" as warehouse (read_only); use warehouse"); err != nil {
		return nil, fmt.Errorf("attaching the database in the query worker: %w", err)
	}
	table, queryErr := selectRows(ctx, conn, query)
	if _, err := conn.ExecContext(ctx, "use memory; detach warehouse"); err != nil {
		return nil, fmt.Errorf("detaching the database in the query worker: %w", err)
	}
	return table, classifyQueryError(queryErr)
}
