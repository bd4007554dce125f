package registry

import "testing"

func TestDefinitions_VersionsAreImmutable(t *testing.T) {
	f := newFixture(t)
	first := f.expectStatus(201, "PUT /judges/j/1.9.0", `{"type":"contains","value":"a"}`)
	f.assertEqual(f.expectStatus(200, "PUT /judges/j/1.9.0", "\ufeff{ \"value\": \"a\",\r\n \"type\": \"contains\" }").body, first.body)
	f.assertContains(f.expectStatus(409, "PUT /judges/j/1.9.0", `{"type":"contains","value":"b"}`).body,
		"versions are immutable")
	for _, version := range []string{"1.10.0", "1.10.0-rc.1", "1.2", "f00dfeed"} {
		f.expectStatus(201, "PUT /judges/j/"+version, `{"type":"contains","value":"`+version+`"}`)
	}
	f.restartService()
	f.assertEqual(f.getPath("/judges/j/latest").getField("value"), "1.10.0")
	page := f.getPath("/judges?id=j&limit=3")
	f.assertEqual(f.getPath("/judges?id=j&cursor="+page.getField("next")).getField("items.#.version"),
		`["1.10.0","1.9.0"]`)
	f.expectStatus(404, "GET /harnesses/j/latest", "")
}
