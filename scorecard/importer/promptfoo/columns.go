package promptfoo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard/importer/builder"
)

// column is one provider with one prompt, and becomes one model. A row identifies its column by promptIndex or, in
// older versions, by provider and template.
type column struct {
	provider, template string
	promptIndex        int
}

// columnIndex lists the columns in order of first appearance.
type columnIndex struct {
	columns []column
	// indexes is keyed by only the fields with which rows identify their column.
	indexes map[column]int32
}

func (c *columnIndex) findOrAddColumn(r *row) int32 {
	key := column{promptIndex: int(r.promptIdx.Int())}
	if !r.promptIdx.Exists() {
		key.provider = getProviderName(r.provider)
		key.template = getPromptTemplate(r.prompt)
	}
	if index, found := c.indexes[key]; found {
		return index
	}

	// The row's strings alias the decoder's buffer.
	key.provider = strings.Clone(key.provider)
	key.template = strings.Clone(key.template)
	index := int32(len(c.columns))
	c.indexes[key] = index
	c.columns = append(c.columns, column{
		provider:    strings.Clone(getProviderName(r.provider)),
		template:    key.template,
		promptIndex: key.promptIndex,
	})
	return index
}

// completeLegacyColumns sets the prompt index and the provider, which the rows of older versions omit.
func (c *columnIndex) completeLegacyColumns(tablePrompts []gjson.Result, providers gjson.Result) {
	for i := range c.columns {
		col := &c.columns[i]
		if col.template != "" {
			col.promptIndex = slices.IndexFunc(tablePrompts, func(prompt gjson.Result) bool {
				return getPromptTemplate(prompt) == col.template
			})
		}
		if col.provider == "" && len(providers.Array()) == 1 {
			col.provider = getProviderName(providers.Array()[0])
		}
	}
}

func getProviderName(provider gjson.Result) string {
	if !provider.IsObject() {
		return provider.Str
	}
	if label := provider.Get("label").Str; label != "" {
		return label
	}
	return provider.Get("id").Str
}

func getPromptTemplate(prompt gjson.Result) string {
	return cmp.Or(prompt.Str, prompt.Get("label").Str, prompt.Get("display").Str)
}

// buildModelNames names each column after its provider, with " #N" if the provider has several prompts.
// The prompt's text or id cannot be used, because editing the prompt is often the change under test.
func buildModelNames(columns []column) []string {
	indexesByProvider := map[string][]int{}
	for i, col := range columns {
		provider := strings.ToLower(col.provider)
		indexesByProvider[provider] = append(indexesByProvider[provider], i)
	}

	models := make([]string, len(columns))
	for _, indexes := range indexesByProvider {
		slices.SortStableFunc(indexes, func(a, b int) int { return columns[a].promptIndex - columns[b].promptIndex })
		for position, i := range indexes {
			models[i] = cmp.Or(columns[i].provider, builder.DefaultName)
			if len(indexes) > 1 {
				models[i] += fmt.Sprintf(" #%d", position+1)
			}
		}
	}
	return models
}
