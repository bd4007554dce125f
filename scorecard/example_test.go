package scorecard_test

import (
	"fmt"
	"log"
	"time"

	"github.com/evalloop/evalloop/scorecard"
)

func ExampleParse() {
	_, err := scorecard.Parse([]byte(`{"schema": "model-scorecard/1", "generatedAt": "2026-02-30", "scores": []}`), time.Now())
	fmt.Println(err)
	// Output:
	// 2 problems:
	//   generatedAt: "2026-02-30" is not a valid ISO 8601 date; expected a value such as 2026-10-08 or 2026-10-08T09:00:00Z
	//   source: is missing
}

func ExampleRank() {
	today := time.Date(2026, 11, 10, 0, 0, 0, 0, time.UTC)
	card, err := scorecard.Parse([]byte(`{"schema": "model-scorecard/1", "source": "my-eval", "generatedAt": "2026-11-01", "scores": [
		{"model": "small", "task": "chat", "metric": "f1", "value": 0.6, "higherIsBetter": true, "n": 100, "measuredAt": "2026-11-01"},
		{"model": "large", "task": "chat", "metric": "f1", "value": 0.8, "higherIsBetter": true, "n": 100, "measuredAt": "2026-11-01"}
	]}`), today)
	if err != nil {
		log.Fatal(err)
	}
	indexes := []*scorecard.Index{scorecard.NewIndex(card, 3)}
	list := []scorecard.Model{{ID: "small"}, {ID: "new"}, {ID: "large:free"}}
	for _, entry := range scorecard.Rank(indexes, scorecard.Query{Task: "chat", Metric: "f1"}, list, today).Entries {
		fmt.Println(entry.ID, "-", entry.Reason)
	}
	// Output:
	// large:free - chat f1 is 0.8 (higher is better, n=100, measured 2026-11-01) in my-eval@3, as large
	// new - position unchanged: no score for chat f1
	// small - chat f1 is 0.6 (higher is better, n=100, measured 2026-11-01) in my-eval@3
}
