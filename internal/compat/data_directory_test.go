package compat

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
)

type dataDirectoryResponses struct {
	Registry             map[string]any
	Collector            map[string]any
	SQL                  map[string]any
	RouterWithinTheMonth map[string]any
}

func TestReleasedDataDirectory_OpensWithAllData(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	archivePath := testkit.GetSharedDataPath(t, "released", "data-4768d9d.tar.gz")
	must(exec.CommandContext(t.Context(), "tar", "-xzf", archivePath, "-C", directory).Output())

	d := &deployment{t: t}
	configText := string(must(os.ReadFile(filepath.Join(directory, "evalloop.yaml"))))
	configText = regexp.MustCompile(`"baseUrl": "[^"]*"`).ReplaceAllLiteralString(configText, `"baseUrl": "${PROVIDER_URL}"`)
	configText = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllLiteralString(configText, "127.0.0.1:0")
	configText = strings.Replace(configText, `"data"`, `"${DATA_DIRECTORY}"`, 1)
	d.startServices([]byte(configText), map[string]string{
		"DATA_DIRECTORY": filepath.Join(directory, "data"),
		"PROVIDER_URL":   d.startProvider(),
	})

	d.assertResponses(listExchanges(t, readJSONFile[dataDirectoryResponses](filepath.Join(directory, "expected.json"))))
}

func listExchanges(t *testing.T, responses dataDirectoryResponses) []exchange {
	var exchanges []exchange
	for path, response := range responses.Registry {
		if strings.HasPrefix(path, "/scorecards/diff") {
			removeReasonMessages(response)
		}
		exchanges = append(exchanges, exchange{Service: "registry", Path: path, Response: response})
	}
	for path, response := range responses.Collector {
		exchanges = append(exchanges, exchange{Service: "collector", Path: path, Response: response})
	}
	for sql, response := range responses.SQL {
		body := must(json.Marshal(map[string]string{"sql": sql}))
		exchanges = append(exchanges, exchange{Service: "collector", Path: "/query", Body: body, Response: response})
	}
	// NATS expires the month's ledger by the real clock. The backup test covers ledgers at any date.
	if time.Now().Before(time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)) {
		spend := map[string]any{"month": responses.RouterWithinTheMonth["/health#spend.month"]}
		exchanges = append(exchanges, exchange{Service: "router", Path: "/health", Response: map[string]any{"spend": spend}})
	} else {
		t.Log("skipping the spend ledger, whose month has ended")
	}
	return exchanges
}

// removeReasonMessages is for a comparison that is computed on request, whose sentences may be reworded.
func removeReasonMessages(comparison any) {
	for _, reason := range comparison.(map[string]any)["reasons"].([]any) {
		delete(reason.(map[string]any), "message")
	}
}
