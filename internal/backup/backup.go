// Package backup defines the format of a backup directory: the services' files, and a manifest with their checksums.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"github.com/evalloop/evalloop/schema"
)

// The parts of a backup.
const (
	Registry  = "registry"
	Collector = "collector"
	Ledgers   = "ledgers"
)

// Parts lists every part.
var Parts = []string{Registry, Collector, Ledgers}

// ValidateParts rejects a name that is not in Parts.
func ValidateParts(parts []string) error {
	for _, part := range parts {
		if !slices.Contains(Parts, part) {
			return fmt.Errorf("--only must be %s, %s or %s, not %.40q", Registry, Collector, Ledgers, part)
		}
	}
	return nil
}

// The files of a backup.
const (
	RegistryFile  = "registry.db"
	CollectorFile = "attempts-0.duckdb"
	LedgersFile   = "ledgers.jsonl"
	manifestFile  = "backup.json"
)

const formatVersion = 1

// Directory is a backup. It is complete once its manifest has been written.
type Directory struct {
	dir string

	Format  int       `json:"format"`
	TakenAt time.Time `json:"takenAt"`
	// SHA256 maps each file name to its hexadecimal digest.
	SHA256 map[string]string `json:"sha256"`
}

// Create creates dir. It rejects a non-empty directory, so that a failed backup cannot overwrite an earlier one.
func Create(dir string, now time.Time) (*Directory, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; use a separate directory for each backup", dir)
	}
	directory := &Directory{dir: dir, Format: formatVersion, TakenAt: now.UTC().Truncate(time.Second), SHA256: map[string]string{}}
	return directory, os.MkdirAll(dir, 0o700)
}

// AddFile writes a file that only its owner can read, and returns its path.
func (d *Directory) AddFile(name string, content io.Reader) (path string, err error) {
	path = filepath.Join(d.dir, name)
	digest := sha256.New()
	if err := atomic.WriteFile(path, io.TeeReader(content, digest)); err != nil {
		return "", fmt.Errorf("saving %s: %w", path, err)
	}
	d.SHA256[name] = fmt.Sprintf("%x", digest.Sum(nil))
	return path, nil
}

// WriteManifest atomically writes backup.json, which marks the backup as complete.
func (d *Directory) WriteManifest() error {
	manifest, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(d.dir, manifestFile), bytes.NewReader(manifest))
}

// RemoveFiles removes the files of a backup that failed.
func (d *Directory) RemoveFiles() (err error) {
	for name := range d.SHA256 {
		err = errors.Join(err, os.Remove(filepath.Join(d.dir, name)))
	}
	return err
}

// Open reads a backup's manifest.
func Open(dir string) (*Directory, error) {
	path := filepath.Join(dir, manifestFile)
	manifest, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s, so it is not a backup or the backup is incomplete", dir, manifestFile)
	}
	if err != nil {
		return nil, err
	}

	// A newer manifest may fail to decode, so its format version is checked first.
	d := &Directory{dir: dir}
	err = json.Unmarshal(manifest, d)
	if formatErr := schema.ValidateFormatVersion("the backup "+dir, d.Format, formatVersion); formatErr != nil {
		return nil, formatErr
	}
	if err != nil {
		return nil, fmt.Errorf("%s is corrupt: %w", path, err)
	}
	return d, nil
}

// CountCollectorFiles returns the number of DuckDB files. It exceeds 1 only in a backup of sharded collectors.
func (d *Directory) CountCollectorFiles() (count int) {
	for d.SHA256[fmt.Sprintf("attempts-%d.duckdb", count)] != "" {
		count++
	}
	return count
}

// OpenVerifiedFile opens the file name after verifying its digest. The caller closes it.
func (d *Directory) OpenVerifiedFile(name string) (*os.File, error) {
	file, err := os.Open(filepath.Join(d.dir, name))
	if err != nil {
		return nil, err
	}
	if err := verifyDigest(file, d.SHA256[name]); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// verifyDigest returns an error unless the hexadecimal SHA-256 of file equals expected. On success it rewinds file.
func verifyDigest(file *os.File, expected string) error {
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return err
	}
	if fmt.Sprintf("%x", digest.Sum(nil)) != expected {
		return fmt.Errorf("%s is corrupt: its SHA-256 does not match the digest in %s", file.Name(), manifestFile)
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}
