package table_test

import (
	"testing"

	"github.com/evalloop/evalloop/schema/table"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"id,score\na,1\n\"b,\"\"c\"\"\n\",2\n", "\ufeffResults\r\n\r\nid;score;\r\na;1,5;\r\n", "sep=;\nid;x\n1;2",
		"id\tx\na\t\n", "| id | x |\n|---|---|\n| a | 1 |\n",
		`{"id":"a","x":{"y":1}}` + "\n" + `{"z":null}`, `[{"id":1},{"id":"\u00e9","x":[2]}]`,
		"\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := table.Read(data)
		if err != nil {
			return
		}
		line := 1
		for _, row := range parsed.Rows {
			if len(row.Cells) != len(parsed.Header) || row.Line < line {
				t.Fatalf("header %q, previous line %d: row %+v has the wrong width or is out of order", parsed.Header, line, row)
			}
			line = row.Line
		}
	})
}
