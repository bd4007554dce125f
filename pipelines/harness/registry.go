package harness

import "github.com/evalloop/evalloop/pipelines/internal/document"

// parsers registers each harness type under its "type" value.
var parsers = map[string]func(*document.Object) Harness{
	"command": parseCommandHarness,
	"http":    parseHTTPHarness,
	"model":   parseModelHarness,
}
