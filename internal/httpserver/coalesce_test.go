package httpserver

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
)

func TestCoalesceWrites_ResponsesAreCompleteOnReusedConnection(t *testing.T) {
	text := strings.Repeat("0123456789a", chunkBytes/10)
	routes := NewRoutes(Options{Name: "router", Log: slog.New(slog.DiscardHandler)})
	routes.Handle(http.MethodGet, "/:length", access.Public, func(c *gin.Context) error {
		length, err := strconv.Atoi(c.Param("length"))
		if c.Query("parts") != "" {
			return errors.Join(err, WriteAndFlush(c, []byte(text[:length/2])), WriteAndFlush(c, []byte(text[length/2:length])))
		}
		defer CoalesceWrites(c, length)()
		c.String(http.StatusOK, text[:length])
		return err
	})
	server, err := routes.Start("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	lengths := []int{0, singleWriteBytes, singleWriteBytes + 1, chunkBytes, 5000, chunkBytes + 1, 1}
	for i, length := range slices.Repeat(lengths, 2) {
		response, err := http.Get(server.URL + "/" + strconv.Itoa(length) + []string{"", "?parts=2"}[i%2])
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || string(body) != text[:length] {
			t.Errorf("received %d bytes, expected %d: %v", len(body), length, err)
		}
	}
}
