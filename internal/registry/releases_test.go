package registry

import "testing"

func TestRelease_RequiresAllGatesOrOverride(t *testing.T) {
	f := newFixture(t)
	for _, document := range []string{
		newScorecard("a", 10), newScorecard("a", 11), newScorecard("b", 10), newScorecard("b", 5),
	} {
		f.pushScorecard(document)
	}
	release := `{"gates":[` + buildGateRequest("a@1", "a") + "," + buildGateRequest("b@1", "b") + `]}`
	f.assertEqual(f.expectStatus(201, "PUT /releases/1.0", release).getField("[status,decisions.#.verdict]"),
		`["blocked",["pass","regressed"]]`)
	f.expectStatus(400, "POST /releases/1.0/override", `{"reason":" "}`)
	overridden := f.expectStatus(200, "POST /releases/1.0/override", `{"reason":"a known regression"}`)
	f.assertEqual(overridden.getField("[status,override.reason,override.by]"), `["overridden","a known regression","anyone"]`)
	f.expectStatus(409, "POST /releases/1.0/override", `{"reason":"a different reason"}`)
	f.assertEqual(f.expectStatus(200, "PUT /releases/1.0", release).body, overridden.body)
	f.assertEqual(f.getPath("/decisions/"+overridden.getField("decisions.1.id")).getField("verdict"), "regressed")

	// An override applies only to the versions that were gated.
	f.expectStatus(201, "PUT /releases/1.1", release)
	f.pushScorecard(newScorecard("b", 12))
	f.expectStatus(409, "PUT /releases/1.0", release)
	f.assertEqual(f.expectStatus(200, "PUT /releases/1.1", release).getField("status"), "passed")
}
