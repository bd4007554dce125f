package table_test

import (
	"fmt"
	"log"

	"github.com/evalloop/evalloop/schema/table"
)

func ExampleParse() {
	sheet, err := table.Parse("March results\n\nCase ID;Score\nrefund;0,5\n")
	if err != nil {
		log.Fatal(err)
	}
	row := sheet.Rows[0]
	fmt.Println(row.Line, row.Cells[sheet.FindColumn("case_id")], row.Cells[sheet.FindColumn("score")])
	// Output: 4 refund 0,5
}
