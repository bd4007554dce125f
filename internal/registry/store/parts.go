package store

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Part identifies a section of a document that can be read separately.
type Part string

const (
	// PartBody is the document without its cases.
	PartBody Part = "body"
	// PartCases is a scorecard's array of cases. It exists only if Summary.CaseCount > 0.
	PartCases Part = "cases"
)

// Both constructors fail only on invalid options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	decompressor, _ = zstd.NewReader(nil)
)

// Compressed is zstd-compressed content. Callers compress before Store.Write, to keep the transaction short.
type Compressed []byte

// Compress returns content compressed with zstd.
func Compress(content []byte) Compressed {
	return compressor.EncodeAll(content, nil)
}

// Decompress returns the original content.
func (c Compressed) Decompress() ([]byte, error) {
	return decompressor.DecodeAll(c, nil)
}

// queryCompressedValue runs a query for one compressed value, and decompresses it.
func (r Reader) queryCompressedValue(ctx context.Context, query string, args ...any) ([]byte, error) {
	content, err := QueryOne(ctx, r, ScanColumn[[]byte], query, args...)
	if err != nil {
		return nil, err
	}
	return Compressed(content).Decompress()
}

// ReadPart returns one part of a document, or ErrDownsampled if it was deleted after record was resolved.
func (r Reader) ReadPart(ctx context.Context, record Record, part Part) ([]byte, error) {
	content, err := r.queryCompressedValue(ctx, `SELECT content FROM parts WHERE document = $1 AND part = $2`,
		record.seq, part)
	if errors.Is(err, ErrNotFound) {
		return nil, ErrDownsampled
	}
	return content, err
}

// ReadBodies returns the bodies of a small batch of records by id, in one query. It omits downsampled documents.
func (r Reader) ReadBodies(ctx context.Context, records []*Record) (map[string][]byte, error) {
	idsBySeq := map[int64]string{}
	placeholders := make([]string, len(records))
	args := []any{PartBody}
	for i, record := range records {
		idsBySeq[record.seq] = record.ID
		args = append(args, record.seq)
		placeholders[i] = "$" + strconv.Itoa(len(args))
	}
	query := `SELECT document, content FROM parts WHERE part = $1 AND document IN (` +
		strings.Join(placeholders, ", ") + `)`

	bodies := map[string][]byte{}
	_, err := QueryAll(ctx, r, func(scan ScanFunc) (seq int64, err error) {
		var content []byte
		if err = scan(&seq, &content); err == nil {
			bodies[idsBySeq[seq]], err = Compressed(content).Decompress()
		}
		return seq, err
	}, query, args...)
	return bodies, err
}
