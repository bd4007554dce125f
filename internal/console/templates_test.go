package console

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"text/template"
	"text/template/parse"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
)

// viewModelTypes maps each file in templates/pages to the type of its templateData.Data.
var viewModelTypes = map[string]reflect.Type{
	"case":        reflect.TypeFor[[]caseColumn](),
	"cases":       reflect.TypeFor[*casesView](),
	"claims":      reflect.TypeFor[paginated[client.Claim]](),
	"decision":    reflect.TypeFor[*decisionView](),
	"decisions":   reflect.TypeFor[*scorecardHeader](),
	"diff":        reflect.TypeFor[*diffView](),
	"error":       reflect.TypeFor[string](),
	"history":     reflect.TypeFor[*historyView](),
	"labels":      reflect.TypeFor[*labelsView](),
	"leaderboard": reflect.TypeFor[*leaderboardView](),
	"live":        reflect.TypeFor[*liveView](),
	"releases":    reflect.TypeFor[paginated[client.Release]](),
	"routers":     reflect.TypeFor[*routersView](),
	"run":         reflect.TypeFor[*runView](),
	"runs":        reflect.TypeFor[*runsView](),
	"schedules":   reflect.TypeFor[paginated[client.Schedule]](),
	"scorecards":  reflect.TypeFor[*scorecardsView](),
	"sign-in":     reflect.TypeFor[string](),
	"sql":         reflect.TypeFor[*sqlView](),
	"unmeasured":  reflect.TypeFor[*unmeasuredView](),
	"view":        reflect.TypeFor[savedViewResult](),
	"views":       reflect.TypeFor[paginated[client.View]](),
}

// Templates name Go fields and methods as text, so a rename fails only when its branch is executed. This test executes
// every branch of every template on a fully populated view model.
func TestTemplates_EveryBranchExecutes(t *testing.T) {
	var output strings.Builder
	markers := map[string]bool{}
	for name := range getPageTemplates() {
		viewModelType, found := viewModelTypes[name]
		if !found {
			t.Errorf("template %q is missing from viewModelTypes", name)
			continue
		}

		set := parseInstrumentedTemplates(name, markers)
		if err := set.Execute(&output, newPopulatedTemplateData(viewModelType)); err != nil {
			t.Errorf("page %q: %v", name, err)
		}
	}
	if t.Failed() {
		return
	}

	for _, marker := range slices.Sorted(maps.Keys(markers)) {
		if !strings.Contains(output.String(), marker) {
			t.Errorf("the template block at %s was never executed: it is unused, or its condition was empty", marker)
		}
	}
}

// parseInstrumentedTemplates parses the templates of a page and rewrites them to execute all branches. Each block
// writes a marker with its source location, which is added to markers.
func parseInstrumentedTemplates(pageName string, markers map[string]bool) *template.Template {
	// The built-in versions short-circuit, which would leave arguments unevaluated.
	eagerOperators := template.FuncMap{
		"and": func(operands ...any) any { return operands[len(operands)-1] },
		"or":  func(operands ...any) any { return operands[0] },
	}
	set := template.New("layout.html").Funcs(templateFuncs).Funcs(eagerOperators)
	template.Must(set.ParseFS(embeddedFiles, "templates/*.html", "templates/pages/"+pageName+".html"))

	for _, definition := range set.Templates() {
		if !parse.IsEmptyTree(definition.Root) {
			instrumentBlock(definition.Tree, definition.Root, markers)
		}
	}
	return set
}

func instrumentBlock(tree *parse.Tree, block *parse.ListNode, markers map[string]bool) {
	location, _ := tree.ErrorContext(block)
	marker := "[" + location + "]"
	markers[marker] = true

	nodes := []parse.Node{&parse.TextNode{NodeType: parse.NodeText, Text: []byte(marker)}}
	for _, node := range block.Nodes {
		nodes = append(nodes, node)
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		default:
			continue
		}

		// The else block has the enclosing dot, so it can run unconditionally after the branch.
		instrumentBlock(tree, branch.List, markers)
		if branch.ElseList != nil {
			instrumentBlock(tree, branch.ElseList, markers)
			nodes = append(nodes, branch.ElseList)
			branch.ElseList = nil
		}
		// The bodies of with and range need a non-empty value. The body of an if does not.
		if branch.NodeType == parse.NodeIf {
			branch.ElseList = branch.List
		}
	}
	block.Nodes = nodes
}

func newPopulatedTemplateData(viewModelType reflect.Type) templateData {
	request := httptest.NewRequest(http.MethodGet, "/?provider=p&schedule=s&tenant=t", nil)
	viewModel := reflect.New(viewModelType).Elem()
	populateValue(viewModel, nil)

	return templateData{
		pageRequest: &pageRequest{
			Token:    access.Anonymous,
			ginCtx:   &gin.Context{Request: request},
			query:    request.URL.Query(),
			backends: newBackends(config.Default()),
		},
		Data:  viewModel.Interface(),
		Error: &pageError{},
	}
}

// populateValue sets value and all its exported fields to non-zero values. ancestors stops recursive types.
func populateValue(value reflect.Value, ancestors []reflect.Type) {
	valueType := value.Type()
	// Only an embedded struct can be unexported and still have settable fields.
	if slices.Contains(ancestors, valueType) || (!value.CanSet() && value.Kind() != reflect.Struct) {
		return
	}
	ancestors = append(ancestors, valueType)

	switch {
	case valueType == reflect.TypeFor[time.Time]() && value.CanSet():
		value.Set(reflect.ValueOf(time.Now()))
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.Kind() == reflect.String:
		value.SetString("text")
	case value.CanInt(), value.CanUint(), value.CanFloat():
		value.Set(reflect.ValueOf(2).Convert(valueType))
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(valueType.Elem()))
		populateValue(value.Elem(), ancestors)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(valueType, 1, 1))
		populateValue(value.Index(0), ancestors)
	case value.Kind() == reflect.Map:
		key := reflect.New(valueType.Key()).Elem()
		element := reflect.New(valueType.Elem()).Elem()
		populateValue(element, ancestors)
		value.Set(reflect.MakeMap(valueType))
		value.SetMapIndex(key, element)
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			populateValue(field, ancestors)
		}
	}
}
