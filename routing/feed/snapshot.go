package feed

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/evalloop/evalloop/schema"
)

const snapshotFormatVersion = 1

// snapshot is the stored form of a source's last content. It uses encoding/json v1, which writes a nil Document as null.
type snapshot struct {
	Format int `json:"format"`
	content
}

func (f *Feed) getSnapshotPath(e *entry) string {
	return filepath.Join(f.options.SnapshotDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(e.source.location))))
}

func (f *Feed) saveSnapshot(e *entry, latest *content) error {
	if f.options.SnapshotDir == "" || e.source.isFile {
		return nil
	}
	data, err := json.Marshal(snapshot{Format: snapshotFormatVersion, content: *latest})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.options.SnapshotDir, 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(f.getSnapshotPath(e), bytes.NewReader(data))
}

func (f *Feed) restoreSnapshot(e *entry) error {
	if f.options.SnapshotDir == "" {
		return nil
	}
	path := f.getSnapshotPath(e)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	// The version is checked first, because a newer format may have changed another field's type.
	var saved snapshot
	decodeErr := json.Unmarshal(data, &saved)
	if err := schema.ValidateFormatVersion("the snapshot "+path, saved.Format, snapshotFormatVersion); err != nil {
		return err
	}
	if decodeErr != nil {
		return decodeErr
	}
	return f.applyContent(e, &saved.content)
}
