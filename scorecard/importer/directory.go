package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// runFilePatterns match the result files in a directory. lm-evaluation-harness writes its results one level down.
var runFilePatterns = []string{"*.eval", "*.json", "*/results_*.json"}

// findSingleRunFile returns the path of the result file in dir. It is an error if there is not exactly one.
func findSingleRunFile(dir string) (string, error) {
	var runs []string
	for _, pattern := range runFilePatterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			// Inspect writes these two index files next to its logs.
			if name != "logs.json" && name != "eval-set.json" {
				runs = append(runs, name)
			}
		}
	}

	switch len(runs) {
	case 0:
		return "", errors.New("directory contains no .eval or .json file")
	case 1:
		return filepath.Join(dir, runs[0]), nil
	}
	return "", fmt.Errorf("directory contains %d runs; specify one, such as %s", len(runs), strings.Join(runs[:2], " or "))
}
