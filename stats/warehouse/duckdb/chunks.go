package duckdb

import (
	"database/sql"
	"errors"
	"reflect"
	"unsafe"

	duckdbgo "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

var maxChunkRows = duckdbgo.GetDataChunkCapacity()

// chunk is a set of rows in DuckDB's own memory, with one vector per column. The driver's row API boxes and checks each
// value, which costs more than decoding the event.
type chunk struct {
	data     mapping.DataChunk
	rowCount int
}

func (c chunk) getVector(index int) mapping.Vector {
	return mapping.DataChunkGetVector(c.data, mapping.IdxT(index))
}

// getColumn returns the memory of a column. T must have the memory layout of the column's type.
func getColumn[T any](c chunk, index int) []T {
	return getVectorData[T](c.getVector(index), c.rowCount)
}

func getVectorData[T any](vector mapping.Vector, length int) []T {
	return unsafe.Slice((*T)(mapping.VectorGetData(vector)), length)
}

func setNull(vector mapping.Vector, rowIndex int) {
	mapping.VectorEnsureValidityWritable(vector)
	mapping.ValiditySetRowInvalid(mapping.VectorGetValidity(vector), mapping.IdxT(rowIndex))
}

func withConnectionHandle(conn *sql.Conn, use func(mapping.Connection) error) error {
	return conn.Raw(func(driverConn any) error {
		// The driver exports DuckDB's C API, but not the handle of its own connection.
		handle := reflect.ValueOf(driverConn).Elem().FieldByName("conn").FieldByName("Ptr").UnsafePointer()
		return use(mapping.Connection{Ptr: handle})
	})
}

// scanChunks calls visit for each chunk of the result of query, in the transaction of conn.
func scanChunks(conn *sql.Conn, query string, visit func(chunk)) error {
	return withConnectionHandle(conn, func(handle mapping.Connection) error {
		var result mapping.Result
		defer mapping.DestroyResult(&result)
		if mapping.Query(handle, query, &result) == mapping.StateError {
			return errors.New(mapping.ResultError(&result))
		}

		for data := mapping.FetchChunk(result); data.Ptr != nil; data = mapping.FetchChunk(result) {
			visit(chunk{data, int(mapping.DataChunkGetSize(data))})
			mapping.DestroyDataChunk(&data)
		}
		// FetchChunk returns nil both at the end of the result and after an error.
		if message := mapping.ResultError(&result); message != "" {
			return errors.New(message)
		}
		return nil
	})
}

type chunkAppender struct {
	appender mapping.Appender
	data     mapping.DataChunk
}

// withChunkAppender calls write with an appender for store.<table>, in the transaction of conn.
func withChunkAppender(conn *sql.Conn, table string, write func(*chunkAppender) error) error {
	return withConnectionHandle(conn, func(handle mapping.Connection) error {
		var a chunkAppender
		defer mapping.AppenderDestroy(&a.appender)
		if err := a.getError(mapping.AppenderCreateExt(handle, "", "store", table, &a.appender)); err != nil {
			return err
		}

		types := make([]mapping.LogicalType, mapping.AppenderColumnCount(a.appender))
		for i := range types {
			types[i] = mapping.AppenderColumnType(a.appender, mapping.IdxT(i))
			defer mapping.DestroyLogicalType(&types[i])
		}
		a.data = mapping.CreateDataChunk(types)
		defer mapping.DestroyDataChunk(&a.data)

		if err := write(&a); err != nil {
			return err
		}
		return a.getError(mapping.AppenderClose(a.appender))
	})
}

// appendChunk appends rowCount rows, at most maxChunkRows, whose columns fill sets.
func (a *chunkAppender) appendChunk(rowCount int, fill func(chunk) error) error {
	mapping.DataChunkReset(a.data)
	if err := fill(chunk{a.data, rowCount}); err != nil {
		return err
	}
	mapping.DataChunkSetSize(a.data, mapping.IdxT(rowCount))
	return a.getError(mapping.AppendDataChunk(a.appender, a.data))
}

func (a *chunkAppender) getError(state mapping.State) error {
	if state == mapping.StateError {
		return errors.New(mapping.AppenderError(a.appender))
	}
	return nil
}
