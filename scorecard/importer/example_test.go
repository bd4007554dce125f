package importer_test

import (
	"fmt"
	"log"

	"github.com/evalloop/evalloop/scorecard/importer"
)

func ExampleImportBytes() {
	result, err := importer.ImportBytes("results.csv", []byte("id;passed\ngreeting;yes\nrefund;no\nupsell;timeout\n"),
		importer.Options{Model: "acme/large"})
	if err != nil {
		log.Fatal(err)
	}
	score := result.Scorecard.Scores[0]
	fmt.Println(score.Model, score.Metric, score.Value, score.N)
	fmt.Println(result.Notes[0])
	// Output:
	// acme/large pass_rate 0.5 2
	// trials that errored or have no result are unmeasured: 1 of 3
}
