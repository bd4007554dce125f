package dataset_test

import (
	"testing"

	"github.com/evalloop/evalloop/pipelines/dataset"
)

// The expected values are from the released code. The gate matches cases by ID and digest, so never change them.
func TestCase_IDAndDigestMatchReleasedValues(t *testing.T) {
	for _, test := range []struct{ file, expected string }{
		{
			"input,expected\n<é> & ọ,4\n",
			"c6ec49f26315 sha256:4b3614062113b35e20648f4812e1d77c9bd3a24f2809f2c97fccc8771ccdb8d3",
		}, {
			"text,to,expected\n<é> &,,\"a\r\nb\"\n",
			"e6fb3b790005 sha256:23a6961c2664920e1ba1c603c2f23be1627b407c67333f31fe7daca1f47e0bf2",
		}, {
			`{"input": {"b": [1.10, 1e3], "a": "<\u00e9>&\u2028"}, "expected": ["x", "<y>"]}`,
			"acbe7ecb5e48 sha256:1a5ace3564b552c413cd9398a0513ebdadccdb6163b2efb905fbe50d67ef29f8",
		}, {
			`{"cases": [{"id": 1.10, "input": 9007199254740993, "expected": {"b": null, "a": []}}]}`,
			"1.10 sha256:8a0bc7c200f74f02d179222bf9a7e5a17d1edd3b1962fac77a2a63d0d113262c",
		}, {
			`{"cases": [{"id": "a", "input": ""}]}`,
			"a sha256:055539df4a0b804c58caf46c0cd2941af10d64c1395ddd8e50b5f55d945841e6",
		},
	} {
		data, err := dataset.ConvertToJSON([]byte(test.file))
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := dataset.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		if actual := parsed.Cases[0].ID + " " + parsed.Cases[0].ComputeDigest(); actual != test.expected {
			t.Errorf("ID and digest of %q = %s, expected %s", test.file, actual, test.expected)
		}
	}
}
