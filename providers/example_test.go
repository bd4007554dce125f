package providers_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/evalloop/evalloop/providers"
)

// A failure is classified by its body as well as its status: this 429 is not a rate limit.
func ExampleProvider() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"type": "insufficient_quota"}}`, http.StatusTooManyRequests)
	}))
	defer server.Close()

	provider, err := providers.New(providers.Config{Type: "openai", BaseURL: server.URL})
	if err != nil {
		fmt.Println(err)
		return
	}
	request, err := providers.ChatFormat.ParseRequest([]byte(`{"model": "fast", "messages": [{"role": "user", "content": "Hello"}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	_, err = provider.Send(context.Background(), providers.Call{Request: request, Model: "gpt-5", Key: "the-key"})
	if failure, failed := errors.AsType[*providers.Failure](err); failed {
		fmt.Println(failure.Kind, "- counts against the model:", failure.IsModelFault())
	}
	// Output: credit - counts against the model: false
}
