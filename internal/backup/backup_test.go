package backup_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/backup"
)

const releasedManifest = `{
  "format": 1,
  "takenAt": "2027-01-02T10:00:00Z",
  "sha256": {
    "attempts-0.duckdb": "3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d",
    "ledgers.jsonl": "2e7d2c03a9507ae265ecf5b5356885a53393a2029d241394997265a1a25aefc6",
    "registry.db": "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
  }
}`

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteManifest_MatchesReleasedFormat(t *testing.T) {
	dir := t.TempDir()
	directory, err := backup.Create(dir, time.Date(2027, 1, 2, 11, 0, 0, 5e8, time.FixedZone("", 3600)))
	requireNoError(t, err)
	for name, content := range map[string]string{backup.RegistryFile: "a", backup.CollectorFile: "b", backup.LedgersFile: "c"} {
		_, err := directory.AddFile(name, strings.NewReader(content))
		requireNoError(t, err)
	}
	requireNoError(t, directory.WriteManifest())

	actual, err := os.ReadFile(filepath.Join(dir, "backup.json"))
	requireNoError(t, err)
	if string(actual) != releasedManifest {
		t.Errorf("backup.json = %s, expected %s", actual, releasedManifest)
	}
}

func TestOpen_ReadsReleasedManifest(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(dir, "backup.json"), []byte(releasedManifest), 0o600))
	requireNoError(t, os.WriteFile(filepath.Join(dir, "attempts-0.duckdb"), []byte("b"), 0o600))

	directory, err := backup.Open(dir)
	requireNoError(t, err)
	file, err := directory.OpenVerifiedFile(backup.CollectorFile)
	requireNoError(t, err)
	defer file.Close()

	content, err := io.ReadAll(file)
	requireNoError(t, err)
	if string(content) != "b" || directory.CountCollectorFiles() != 1 {
		t.Errorf("content = %q with %d collector files, expected \"b\" and 1", content, directory.CountCollectorFiles())
	}
}
