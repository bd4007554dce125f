package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// StreamBackup calls send with a consistent snapshot of the SQLite file. It does not block writes.
// On PostgreSQL it returns ErrBackupUnsupported.
func (s *Store) StreamBackup(ctx context.Context, send func(file io.Reader, size int64)) error {
	if s.path == "" {
		return ErrBackupUnsupported
	}
	file, err := s.copyDatabaseFile(ctx)
	if err != nil {
		return s.dialect.wrapError(err)
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return err
	}
	send(file, info.Size())
	return nil
}

// copyDatabaseFile returns an open, already unlinked copy of the database. The temporary directory has a fixed
// name, so repeated crashes leave at most one copy.
func (s *Store) copyDatabaseFile(ctx context.Context) (*os.File, error) {
	s.backupMu.Lock()
	defer s.backupMu.Unlock()
	dir := s.path + ".backup"
	defer os.RemoveAll(dir)
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}

	// VACUUM INTO needs its own connection: query_only forbids it on s.reader, and it would block s.writer.
	db, err := openSQLiteFile(s.path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	copyPath := filepath.Join(dir, FileName)
	if _, err := db.ExecContext(ctx, "vacuum into ?", copyPath); err != nil {
		return nil, err
	}
	return os.Open(copyPath)
}
