package embeddings

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
)

type responseBody struct {
	Object string      `json:"object"`
	Model  string      `json:"model"`
	Data   []embedding `json:"data"`
	Usage  struct {
		PromptTokens int `json:"prompt_tokens"`
		TotalTokens  int `json:"total_tokens"`
	} `json:"usage"`
}

type embedding struct {
	Object string `json:"object"`
	Index  int    `json:"index"`
	// Vector is a []float32, or its little-endian bytes, which encode as base64.
	Vector any `json:"embedding"`
}

// EncodeResponse returns the response to call for vectors from another wire format. If the request
// sets dimensions, it normalizes vectors in place, because OpenAI's shortened vectors have length 1.
func EncodeResponse(call api.Call, vectors [][]float32, promptTokens int) []byte {
	hasDimensions := call.Request.GetMember("dimensions").Type != gjson.Null
	usesBase64 := call.Request.GetMember("encoding_format").Str == "base64"

	response := responseBody{Object: "list", Model: call.Model}
	response.Usage.PromptTokens = promptTokens
	response.Usage.TotalTokens = promptTokens
	for i, vector := range vectors {
		if hasDimensions {
			normalizeVector(vector)
		}
		entry := embedding{Object: "embedding", Index: i, Vector: vector}
		if usesBase64 {
			entry.Vector, _ = binary.Append(nil, binary.LittleEndian, vector) // Encoding floats never fails.
		}
		response.Data = append(response.Data, entry)
	}
	body, _ := json.Marshal(response) // Encoding finite numbers never fails.
	return body
}

func normalizeVector(vector []float32) {
	var sumOfSquares float64
	for _, component := range vector {
		sumOfSquares += float64(component) * float64(component)
	}
	length := cmp.Or(math.Sqrt(sumOfSquares), 1)
	for i, component := range vector {
		vector[i] = float32(float64(component) / length)
	}
}
