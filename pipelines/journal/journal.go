// Package journal stores a run's trials in JSON Lines files.
package journal

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/evalloop/evalloop/pipelines"
)

const readBufferBytes = 64 << 10

// File is an append-only pipelines.Journal. Only one process at a time may have it open.
type File struct {
	file   *os.File
	buffer bytes.Buffer
}

// Open opens or creates the journal at path. A new file has mode 0600, because it contains answers.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &File{file: file}, nil
}

// Load returns every trial in the file, and must be called before Append. It truncates an incomplete last line: that
// line is from a write that a crash interrupted, and was never acknowledged.
func (f *File) Load(context.Context) ([]pipelines.Trial, error) {
	var trials []pipelines.Trial
	var offset int64
	reader := bufio.NewReaderSize(io.NewSectionReader(f.file, 0, math.MaxInt64), readBufferBytes)
	for {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			_, err := f.file.Seek(offset, io.SeekStart)
			return trials, errors.Join(err, f.file.Truncate(offset))
		}

		var trial pipelines.Trial
		if err == nil {
			err = json.Unmarshal(line, &trial)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", f.file.Name(), len(trials)+1, err)
		}
		trials = append(trials, trial)
		offset += int64(len(line))
	}
}

// Append stores trials with one write and one fsync.
func (f *File) Append(_ context.Context, trials []pipelines.Trial) error {
	f.buffer.Reset()
	encoder := json.NewEncoder(&f.buffer)
	encoder.SetEscapeHTML(false)
	for i := range trials {
		if err := encoder.Encode(&trials[i]); err != nil {
			return err
		}
	}

	if _, err := f.file.Write(f.buffer.Bytes()); err != nil {
		return err
	}
	return f.file.Sync()
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
