package registry

import (
	"testing"
	"time"
)

func TestView_AggregatesCurrentScoresOnRead(t *testing.T) {
	f := newFixture(t)
	f.expectStatus(201, "PUT /views/now", `{"filter":{"task":"T"}}`)
	f.expectStatus(201, "PUT /views/week", `{"filter":{"since":"168h","model":"a"},"groupBy":["source"]}`)
	f.expectStatus(201, "PUT /views/trend", `{"filter":{"since":"168h","source":"s"},"groupBy":["version"]}`)
	f.assertEqual(f.getPath("/views/now").getField("rows"), "[]")
	f.pushScorecard(newScorecard("s", 100))
	f.advanceClock(200 * time.Hour)
	for number := range 9 {
		f.pushScorecard(newScorecard("s", 9-number))
	}
	f.pushScorecard(buildScorecard("other", buildScore("a", "t", 3), buildScore("b", "t", 7), buildScore("b", "u", 8)))
	f.pushScorecard(newScorecard("lodestone-live", 50))
	f.assertEqual(f.getPath("/views/now").getField("[dimensions,rows.#.[group.0,scores,mean]]"),
		`[["model","task","metric"],[["a",2,2],["b",1,7]]]`)
	f.assertEqual(f.getPath("/views/week").getField("rows.#.[group.0,scores,min,max,latest]"),
		`[["other",1,3,3,3],["s",9,1,9,1]]`)
	f.assertEqual(f.getPath("/views/trend").getField("rows.#.mean"), "[9,8,7,6,5,4,3,2,1]")
}
