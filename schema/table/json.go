package table

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
)

// parseJSON builds a table with one column for each key that occurs in any object.
func parseJSON(text string) (*Table, error) {
	builder := jsonTableBuilder{columnIndexes: map[string]int{}}
	readObjects := builder.readLines
	if strings.TrimSpace(text)[0] == '[' {
		readObjects = builder.readArray
	}
	if err := readObjects(text); err != nil {
		return nil, err
	}
	return &builder.Table, builder.PadRows()
}

type jsonTableBuilder struct {
	Table
	columnIndexes map[string]int
	// lastObject[i] is the value of objectCount when column i was last set. It detects duplicate keys.
	lastObject  []int
	objectCount int
}

func (b *jsonTableBuilder) readLines(text string) error {
	b.Rows = make([]Row, 0, estimateRowCount(text))
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		content := strings.TrimSpace(line)
		if content == "" {
			continue
		}

		if err := schema.ValidateJSON(content); err != nil {
			if !strings.HasSuffix(line, "\n") {
				return fmt.Errorf("last line (%d) is not complete JSON; the file may be truncated", lineNumber)
			}
			return fmt.Errorf("line %d: %s", lineNumber, strings.Replace(err.Error(), "line 1, ", "", 1))
		}
		if content[0] != '{' {
			return fmt.Errorf("line %d is not a JSON object", lineNumber)
		}
		if err := b.addObject(lineNumber, gjson.Result{Type: gjson.JSON, Raw: content}); err != nil {
			return err
		}
	}
	return nil
}

func (b *jsonTableBuilder) readArray(text string) error {
	err := schema.ValidateJSON(text)
	if err != nil {
		return err
	}

	start := strings.IndexByte(text, '[')
	array := gjson.Result{Type: gjson.JSON, Raw: text[start:], Index: start}
	lineNumber := 1
	previousOffset := 0
	array.ForEach(func(_, element gjson.Result) bool {
		lineNumber += strings.Count(text[previousOffset:element.Index], "\n")
		previousOffset = element.Index
		if element.IsObject() {
			err = b.addObject(lineNumber, element)
		} else {
			err = fmt.Errorf("line %d: array element is not a JSON object", lineNumber)
		}
		return err == nil
	})
	return err
}

func (b *jsonTableBuilder) addObject(lineNumber int, object gjson.Result) (err error) {
	b.objectCount++
	cells := make([]string, len(b.Header))
	memberCount := 0
	object.ForEach(func(key, value gjson.Result) bool {
		// Fast path: most objects have their keys in header order.
		column := memberCount
		memberCount++
		if column >= len(b.Header) || b.Header[column] != key.Str {
			column = b.findOrAddColumn(strings.TrimSpace(key.Str))
			if column == len(cells) {
				cells = append(cells, "")
			}
		}

		if b.lastObject[column] == b.objectCount {
			err = fmt.Errorf("line %d has the duplicate key %.60q", lineNumber, b.Header[column])
			return false
		}
		b.lastObject[column] = b.objectCount

		if value.Type == gjson.String {
			cells[column] = value.Str
		} else if value.Type != gjson.Null {
			cells[column] = value.Raw
		}
		return true
	})

	if memberCount > 0 {
		b.Rows = appendRow(b.Rows, Row{Line: lineNumber, Cells: cells, JSON: object.Raw})
	}
	return cmp.Or(err, ValidateSize(len(b.Rows), len(b.Header)))
}

func (b *jsonTableBuilder) findOrAddColumn(name string) int {
	column, found := b.columnIndexes[name]
	if !found {
		column = len(b.Header)
		b.columnIndexes[name] = column
		b.Header = append(b.Header, name)
		b.lastObject = append(b.lastObject, 0)
	}
	return column
}
