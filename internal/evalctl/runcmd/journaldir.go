package runcmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/evalloop/evalloop/pipelines/journal"
)

// A journal directory holds the journals of one run file: 1.jsonl, 2.jsonl and so on. An empty N.ended marks run N as
// finished. These names are a stored format.
const (
	journalDirExtension = ".runs"
	journalNameFormat   = "%d.jsonl"
	markerNameFormat    = "%d.ended"
	lockName            = "lock"
)

// openMode selects a journal in a directory.
type openMode int

const (
	openUnfinishedOrNew openMode = iota
	openNew
	openLast
)

// lockedJournal is one open journal, with an exclusive lock on its directory.
type lockedJournal struct {
	*journal.File
	dir    string
	number int
	lock   *flock.Flock
}

// openJournal creates and locks dir, and opens the journal that mode selects.
func openJournal(dir string, mode openMode) (*lockedJournal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	j := &lockedJournal{dir: dir, lock: flock.New(filepath.Join(dir, lockName))}
	if isLocked, err := j.lock.TryLock(); !isLocked {
		errInUse := fmt.Errorf("another evalctl run is using %s; wait for it to exit, or set a different directory with --journals", dir)
		return nil, errors.Join(errInUse, err)
	}

	if err := j.openFile(mode); err != nil {
		return nil, errors.Join(err, j.lock.Unlock())
	}
	return j, nil
}

func (j *lockedJournal) openFile(mode openMode) (err error) {
	if j.number, err = scanJournalDir(j.dir); err != nil {
		return err
	}
	if mode == openLast && j.number == 0 {
		return fmt.Errorf("%s contains no journal from an earlier run", j.dir)
	}

	if mode == openNew || mode == openUnfinishedOrNew && !j.isUnfinished() {
		j.number++
		// A deleted journal with this number may have left its marker.
		if err := os.RemoveAll(j.buildPath(markerNameFormat)); err != nil {
			return err
		}
	}
	j.File, err = journal.Open(j.buildPath(journalNameFormat))
	return err
}

// scanJournalDir returns the highest journal number in dir, or 0. If dir contains only the lock file, it adds a
// .gitignore, so that answers are not committed by accident. It never hides a directory that has other files.
func scanJournalDir(dir string) (lastNumber int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	if len(entries) == 1 {
		return 0, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
	}

	for _, entry := range entries {
		var number int
		if _, err := fmt.Sscanf(entry.Name(), journalNameFormat, &number); err == nil {
			lastNumber = max(lastNumber, number)
		}
	}
	return lastNumber, nil
}

func (j *lockedJournal) buildPath(nameFormat string) string {
	return filepath.Join(j.dir, fmt.Sprintf(nameFormat, j.number))
}

func (j *lockedJournal) isUnfinished() bool {
	_, err := os.Stat(j.buildPath(markerNameFormat))
	return j.number > 0 && err != nil
}

func (j *lockedJournal) markFinished() error {
	return os.WriteFile(j.buildPath(markerNameFormat), nil, 0o600)
}

// Close closes the journal and unlocks its directory.
func (j *lockedJournal) Close() error {
	return errors.Join(j.File.Close(), j.lock.Unlock())
}
