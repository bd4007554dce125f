package gateway

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/providers"
)

// modelObject is OpenAI's model object.
type modelObject struct {
	Created int    `json:"created"`
	ID      string `json:"id"`
	Object  string `json:"object"`
	OwnedBy string `json:"owned_by"`
}

// modelList is OpenAI's list of models.
type modelList struct {
	Data   []modelObject `json:"data"`
	Object string        `json:"object"`
}

func newModelObject(id string) modelObject {
	return modelObject{ID: id, Object: "model", OwnedBy: "evalloop"}
}

func handleListModels(g *generation, c *gin.Context) error {
	token := httpserver.GetToken(c)
	list := modelList{Object: "list", Data: []modelObject{}}
	for _, name := range g.router.ListProfiles() {
		if allowsProfile(token, name) {
			list.Data = append(list.Data, newModelObject(name))
		}
	}
	c.PureJSON(http.StatusOK, list)
	return nil
}

// handleGetModel writes the model object for the ID in the request path. It takes the rest of the path as the ID, since
// an ID may contain slashes.
func handleGetModel(g *generation, c *gin.Context) error {
	id := strings.TrimPrefix(c.Param("model"), "/")
	if id == "" {
		return handleListModels(g, c)
	}
	if token := httpserver.GetToken(c); !allowsProfile(token, id) {
		message := fmt.Sprintf("The token does not allow the model %.100q. Allowed profiles: %s.", id, strings.Join(token.Profiles, ", "))
		writeModelNotFound(c, providers.ChatFormat, message)
		return nil
	}
	if err := g.router.ValidateModel(id); err != nil {
		return writeRoutingError(c, providers.ChatFormat, err)
	}
	c.PureJSON(http.StatusOK, newModelObject(id))
	return nil
}
