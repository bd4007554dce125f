package compat

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/google/go-cmp/cmp"
)

// exchange is a request and the release's response. It is a POST if it has a Body.
type exchange struct {
	Service  string
	Token    string
	Path     string
	Body     json.RawMessage
	Response any
}

func (d *deployment) sendRequest(request exchange) (status int, body any) {
	baseURLs := map[string]string{"router": d.RouterURL, "registry": d.RegistryURL, "collector": d.CollectorURL}
	method := http.MethodGet
	if request.Body != nil {
		method = http.MethodPost
	}
	outgoing := must(http.NewRequestWithContext(d.t.Context(), method, baseURLs[request.Service]+request.Path, bytes.NewReader(request.Body)))
	if request.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+d.secrets[request.Token])
	}
	response := must(http.DefaultClient.Do(outgoing))
	defer response.Body.Close()
	must(0, json.NewDecoder(response.Body).Decode(&body))
	return response.StatusCode, body
}

// assertResponses fails unless every response still has every value that the release returned.
func (d *deployment) assertResponses(exchanges []exchange) {
	d.t.Helper()
	if len(exchanges) == 0 {
		d.t.Fatal("the fixture has no responses")
	}
	for _, expected := range exchanges {
		_, actual := d.sendRequest(expected)
		removeAddedFields(actual, expected.Response)
		if diff := cmp.Diff(expected.Response, actual); diff != "" {
			d.t.Errorf("%s %s (-release +current):\n%s", expected.Service, expected.Path, diff)
		}
	}
}

// removeAddedFields deletes the object members of actual that expected lacks, since later versions may add fields.
func removeAddedFields(actual, expected any) {
	switch actual := actual.(type) {
	case map[string]any:
		expectedObject, _ := expected.(map[string]any)
		for key, value := range actual {
			if expectedValue, exists := expectedObject[key]; exists {
				removeAddedFields(value, expectedValue)
			} else {
				delete(actual, key)
			}
		}
	case []any:
		expectedList, _ := expected.([]any)
		for i := range min(len(actual), len(expectedList)) {
			removeAddedFields(actual[i], expectedList[i])
		}
	}
}
