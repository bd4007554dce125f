package promptfoo

import (
	"cmp"
	"hash/maphash"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

// testIdentity is the case id and digest of a promptfoo test.
type testIdentity struct{ id, digest string }

// textHash is a hash of a test's JSON text. With 128 bits, collisions are negligible.
type textHash [2]uint64

var textHashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// testIndex memoizes test identities, because each test occurs once for each provider, prompt and repeat.
type testIndex struct {
	hashes intern.Interner[textHash]
	// identities[i] belongs to the hash at index i.
	identities []testIdentity
	// firstDigests maps each id to its first digest. ambiguousIDs is the set of ids that have several digests.
	firstDigests map[string]string
	ambiguousIDs map[string]bool
	textBuffer   []byte
}

func newTestIndex() *testIndex {
	return &testIndex{firstDigests: map[string]string{}, ambiguousIDs: map[string]bool{}}
}

func (t *testIndex) identifyTest(r *row) testIdentity {
	vars := r.vars.Raw
	if strings.Contains(vars, `"_`) {
		vars = stripRuntimeVars(r.vars)
	}
	t.textBuffer = append(append(t.textBuffer[:0], r.testCase.Raw...), vars...)
	hash := textHash{maphash.Bytes(textHashSeeds[0], t.textBuffer), maphash.Bytes(textHashSeeds[1], t.textBuffer)}
	if index, seen := t.hashes.Find(hash); seen {
		return t.identities[index]
	}

	identity := computeTestIdentity(r)
	if digest, seen := t.firstDigests[identity.id]; !seen {
		t.firstDigests[identity.id] = identity.digest
	} else if digest != identity.digest {
		t.ambiguousIDs[identity.id] = true
	}
	t.hashes.Add(hash)
	t.identities = intern.AppendDoubling(t.identities, identity)
	return identity
}

// computeTestIdentity returns the case id and digest of r. The id is the test's description, or else a hash of its
// vars, because the row's id is random and its testIdx counts repeats.
func computeTestIdentity(r *row) testIdentity {
	var description, vars, assertions gjson.Result
	r.testCase.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "description":
			description = value
		case "vars":
			vars = value
		case "assert":
			assertions = value
		}
		return true
	})
	if !vars.Exists() {
		vars = r.vars
	}

	canonicalVars := builder.CanonicalizeJSON(stripRuntimeVars(vars))
	id := strings.Join(strings.Fields(strings.Clone(description.String())), " ")
	if id == "" || len(id) > schema.MaxNameLength/2 {
		id = builder.ShortenDigest(builder.ComputeDigest(canonicalVars, builder.CanonicalizeJSON(description.Raw)))
	}
	digest := builder.ComputeDigest(canonicalVars, builder.CanonicalizeJSON(cmp.Or(assertions.Raw, "[]")))
	return testIdentity{id: id, digest: digest}
}

// stripRuntimeVars returns the JSON of vars without the variables that promptfoo sets, which differ between trials.
func stripRuntimeVars(vars gjson.Result) string {
	var members []string
	vars.ForEach(func(key, value gjson.Result) bool {
		if vars.IsObject() && !strings.HasPrefix(key.Str, "__") && key.Str != "_conversation" {
			members = append(members, key.Raw+":"+value.Raw)
		}
		return true
	})
	return "{" + strings.Join(members, ",") + "}"
}
