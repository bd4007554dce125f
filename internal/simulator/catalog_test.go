package simulator_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
)

func TestCatalog_ListsOnlyConfiguredModels(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("vision", simulator.Behaviour{Images: true, PromptPrice: 0.0000005, ContextLength: 8000})
	server.CallCount("unconfigured")

	page, err := client.Models.List(t.Context())
	if err != nil || len(page.Data) != 1 {
		t.Fatalf("catalog = %v (error: %v), expected 1 model", page, err)
	}
	const expected = `["vision",8000,"0.0000005",["text","image"]]`
	actual := gjson.Get(page.Data[0].RawJSON(), "[id,context_length,pricing.prompt,architecture.input_modalities]").Raw
	if actual != expected {
		t.Errorf("entry = %s, expected %s", actual, expected)
	}
}

func TestCatalog_ReflectsRemovalAndOverride(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("removed", simulator.Behaviour{})
	server.SetModel("expiring", simulator.Behaviour{Expires: time.Date(2030, 2, 3, 4, 0, 0, 0, time.UTC)})
	server.RemoveModel("removed")

	server.SetCatalogResponse(http.StatusBadGateway, "{}")
	if _, err := client.Models.List(t.Context()); err == nil {
		t.Error("listing models succeeded, expected status 502")
	}

	server.SetCatalogResponse(0, "")
	page, err := client.Models.List(t.Context())
	if err != nil || len(page.Data) != 1 || gjson.Get(page.Data[0].RawJSON(), "expiration_date").Str != "2030-02-03" {
		t.Errorf("catalog = %+v (error: %v), expected 1 model that expires on 2030-02-03", page, err)
	}
	if actual := server.CatalogRequestCount(); actual != 2 {
		t.Errorf("CatalogRequestCount = %d, expected 2", actual)
	}
	if _, err := client.Chat.Completions.New(t.Context(), newChatParams("removed")); err == nil {
		t.Error("a call to the removed model succeeded, expected an error")
	}
}
