package routing_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
)

// startExampleProvider starts a simulator that replaces a real provider.
func startExampleProvider() (baseURL string, stop func()) {
	sim, err := simulator.Start()
	if err != nil {
		log.Fatal(err)
	}
	sim.SetModel("small", simulator.Behaviour{Text: `{"title": ""}`})
	sim.SetModel("large", simulator.Behaviour{Text: `{"title": "Pastry cook"}`})
	return sim.URL, func() {
		sim.Close()
		providers.CloseIdleConnections()
	}
}

func ExampleJSON() {
	baseURL, stop := startExampleProvider()
	defer stop()

	router, err := routing.New(routing.Config{
		Providers: map[string]routing.ProviderConfig{"local": {Type: "openai-compatible", BaseURL: baseURL}},
		Lists:     routing.Lists{Fallbacks: []routing.Fallback{{Provider: "local", Models: []string{"small", "large"}, Free: true}}},
	}, routing.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer router.Close()

	type Job struct{ Title string }
	prompt := routing.Prompt{Text: "Give the title of this job: …"}
	job, answer, err := routing.JSON(context.Background(), router, prompt, func(job Job) error {
		if job.Title == "" {
			return errors.New("no title")
		}
		return nil
	})
	if err != nil {
		fmt.Println(routing.Explain(err, routing.Wording{Product: "Jobs"}))
		return
	}
	fmt.Println(job.Title, "from", answer.Model, "at attempt", answer.Attempts)
	// Output: Pastry cook from large at attempt 2
}

func ExampleRouter_Do() {
	baseURL, stop := startExampleProvider()
	defer stop()

	router, err := routing.New(routing.Config{
		Providers: map[string]routing.ProviderConfig{"local": {Type: "openai-compatible", BaseURL: baseURL}},
		Lists:     routing.Lists{Paid: &routing.PaidList{Provider: "local", Models: []string{"large"}, Allow: true}},
		Spend:     spend.Config{DailyUSD: new(2.0)},
	}, routing.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer router.Close()

	request, err := routing.ParseRequest([]byte(`{"model": "strong", "stream": true, "messages": [{"role": "user", "content": "Hello"}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	answer, err := router.Do(context.Background(), request)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer answer.Stream.Close()
	for err == nil {
		_, err = answer.Stream.Next() // Server-sent events, which a proxy can forward unchanged.
	}
	fmt.Println(answer.Model, "finished:", errors.Is(err, io.EOF))
	// Output: large finished: true
}
